// What the other libraries of this package use. No entry point exports this file.
export type { DispatchTarget, RunDispatcher } from './contracts/run-dispatcher.js';
export { splitLane, type Lane, type LaneCounts } from './contracts/lane.js';
export type * from './contracts/run-store.js';
export { hasEnded, RUN_STATUSES } from './contracts/run-store.js';
export type { Refusal, RunProjector } from './contracts/run-projector.js';
export type { ArchivedAttempt } from './archive-run.js';
export { isFileConflict, unknownRun, UnreadableRun } from './errors.js';
export { JournalCodec } from './codec/journal-codec.js';
export { DurableHost } from './host.js';
export { JournalCursor, type ReadRecord } from './journal/journal-cursor.js';
export { Playback, type RunHistory } from './journal/playback.js';
export { effectKey, isEffectRecord, type JournalRecord } from './journal/records.js';
export { attributesOf, type Services } from './services.js';
export { DECLARES_SIGNALS } from './contracts/run-store.js';
export { readSummary, toRunInfo } from './summary.js';
