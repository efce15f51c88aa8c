import { isAttemptRequest } from '../../../core/src/internal.js';
import type { AttemptRequest, DeadlineRequest, Journal } from '../../../core/src/internal.js';
import type { PendingRequest, ValuePolicy } from '../../../core/src/internal.js';
import type { ChoicePoints } from './choice-points.js';
import { replayAttempt, unrecordedOutcome } from './recorded-answer.js';
import { keyOf, markKey, type RecordedEntry, type Recording } from './recording.js';

/** A request that has been made, and whose end is in the recording. */
export interface OpenRequest {
  readonly pending: PendingRequest;
  /** The number of its record, if the recording has those. */
  readonly seq: number | undefined;
  /** Absent for a pause, which has no trace entry. */
  readonly entry: RecordedEntry | undefined;
  readonly finish: () => void;
}

export interface OpenDeadline extends DeadlineRequest {
  readonly expire: () => void;
}

const entryKeyOf = ({ kind, path, attempt }: AttemptRequest) =>
  keyOf({ path, attempt, compensation: kind === 'undo' });

/** Does no work and no waiting: each request stays open until a scheduler finishes it. */
export class ReplayJournal implements Journal {
  readonly undoRounds: number;
  readonly allowsRetry: boolean;
  readonly open = new Set<OpenRequest>();
  readonly deadlines = new Set<OpenDeadline>();
  /** Entries that the run has not come to. */
  readonly unreached: Set<RecordedEntry>;
  /** Attempts that the recording lacks because the run was stopped before them. */
  readonly excused = new Set<string>();
  /** When the last delay between attempts ends. No entry shows the time that those take. */
  delayedUntil = -Infinity;
  /** Attempts that the recording lacks. They stay open until their part of the run is stopped. */
  private readonly unrecorded = new Map<PendingRequest, AttemptRequest>();
  private readonly markNumbers: ReadonlyMap<string, number>;
  private time: number;
  private closed = false;

  constructor(
    private readonly recording: Recording,
    private readonly choices: ChoicePoints,
    private readonly values: ValuePolicy,
  ) {
    const { entries, marks = [] } = recording;
    this.undoRounds = marks.filter(({ kind }) => kind === 'retryCompensation').length;
    this.allowsRetry = recording.marks !== undefined;
    this.markNumbers = new Map(marks.map((mark) => [markKey(mark), mark.seq]));
    this.unreached = new Set(entries);
    this.time = entries.reduce(
      (first, { startTime }) => Math.min(first, startTime),
      entries[0]?.startTime ?? 0,
    );
  }

  now(): number {
    return this.time;
  }

  ask(pending: PendingRequest): void {
    const { request } = pending;
    if (isAttemptRequest(request)) return this.askForAttempt(pending, request);
    if (request.kind === 'delay' && !pending.stop.halted) {
      this.delayedUntil = Math.max(this.delayedUntil, request.until);
    }
    const seq = this.closed ? undefined : this.markNumbers.get(markKey(request));
    if (seq === undefined) pending.resume(null);
    else this.keepOpen(pending, seq, undefined);
  }

  setDeadline(request: DeadlineRequest, expire: () => void): () => void {
    const cancel = () => void this.deadlines.delete(deadline);
    const deadline = { ...request, expire: () => (cancel(), expire()) };
    this.deadlines.add(deadline);
    return cancel;
  }

  validate(): undefined {
    return undefined;
  }

  yieldIfBusy(): undefined {
    return undefined;
  }

  /** Ends the unrecorded attempts in the parts of the run that have been stopped. */
  endStoppedAttempts(): void {
    for (const [pending, request] of this.unrecorded) {
      if (!pending.stop.halted) continue;
      if (!this.closed) this.excused.add(entryKeyOf(request));
      this.unrecorded.delete(pending);
      pending.resume(unrecordedOutcome(request));
    }
  }

  /** The recording takes the run no further. Later requests are answered only so that it ends. */
  close(): void {
    this.closed = true;
  }

  private askForAttempt(pending: PendingRequest, request: AttemptRequest): void {
    const key = entryKeyOf(request);
    const entry = this.closed ? undefined : this.recording.byKey.get(key);
    if (entry) {
      this.unreached.delete(entry);
      return this.keepOpen(pending, entry.seq, entry);
    }
    this.choices.diverged();
    if (this.closed || !this.recording.ended) this.excused.add(key);
    if (request.kind === 'note') pending.resume(pending.end(undefined));
    else if (request.kind === 'undo') pending.resume(unrecordedOutcome(request));
    else this.unrecorded.set(pending, request);
  }

  private keepOpen(pending: PendingRequest, seq?: number, entry?: RecordedEntry): void {
    const finish = () => {
      this.open.delete(open);
      if (entry) this.time = Math.max(this.time, entry.endTime);
      pending.resume(entry ? replayAttempt(pending, entry, this.recording, this.values) : null);
    };
    const open = { pending, seq, entry, finish };
    this.open.add(open);
  }
}
