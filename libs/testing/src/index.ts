export { ManualClock } from './manual-clock.js';
export type { ReplayDifference, ReplayReport } from './replay/compare.js';
export { replay, type ReplayOptions } from './replay/replay.js';
