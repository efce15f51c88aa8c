import { isAttemptRequest } from '../../../core/src/internal.js';
import type { AttemptRequest, DeadlineRequest, Journal } from '../../../core/src/internal.js';
import type { ParkRequest, PendingRequest } from '../../../core/src/internal.js';
import type { ChoicePoints } from './choice-points.js';
import { tookNoTurn, unrecordedOutcome, type RecordedAnswers } from './recorded-answer.js';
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

const needsAnswer = ({ kind }: AttemptRequest) => kind === 'call' || kind === 'wait';

/** Does no work and no waiting: each request stays open until a scheduler finishes it. */
export class ReplayJournal implements Journal {
  readonly undoRounds: number;
  readonly allowsRetry: boolean;
  readonly open = new Set<OpenRequest>();
  readonly deadlines = new Set<OpenDeadline>();
  /** Entries that the run has not come to. */
  readonly unreached: Set<RecordedEntry>;
  /** The position of each attempt among those that have ended, by its key. */
  readonly endOrder = new Map<string, number>();
  /** Attempts that the recording lacks because the run was stopped before them. */
  readonly excused = new Set<string>();
  /** When the last delay between attempts ends. No entry shows the time that those take. */
  delayedUntil = -Infinity;
  /** The error on which the run was parked when the recording took it no further. */
  parkedOn: ParkRequest | undefined;
  /** Attempts that the recording lacks. They stay open until their part of the run is stopped. */
  private readonly unrecorded = new Map<PendingRequest, AttemptRequest>();
  private readonly parks = new Map<PendingRequest, ParkRequest>();
  /** Latest first. A key repeats when a step parks the run more than once. */
  private readonly markNumbers = new Map<string, number[]>();
  private time: number;
  private closed = false;

  constructor(
    private readonly recording: Recording,
    private readonly choices: ChoicePoints,
    private readonly answers: RecordedAnswers,
    /** Whether the recorded run is taken to have been a durable one. */
    private readonly isDurable: boolean,
  ) {
    const { entries, marks = [] } = recording;
    this.undoRounds = marks.filter(({ kind }) => kind === 'retryCompensation').length;
    this.allowsRetry = isDurable;
    for (const mark of marks.toSorted((one, other) => other.seq - one.seq)) {
      const key = markKey(mark);
      this.markNumbers.set(key, [...(this.markNumbers.get(key) ?? []), mark.seq]);
    }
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
    if (request.kind === 'park') return void this.parks.set(pending, request);
    if (request.kind === 'delay' && !pending.stop.halted) {
      this.delayedUntil = Math.max(this.delayedUntil, request.until);
    }
    this.endAtMark(pending);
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

  /** Ends the parks and the unrecorded attempts in the parts of the run that have been stopped. */
  endStoppedRequests(): void {
    const isWhole = this.recording.ended || this.closed;
    // What follows from the end of one may stop others.
    while ((isWhole && this.endUnrecorded()) || this.endStoppedPark());
  }

  /**
   * Ends the unrecorded attempts that need no answer, and says whether there were any. In a run that
   * has not ended they were still open after its last record, so this is the last resort there.
   */
  endUnrecorded(): boolean {
    const before = this.endOrder.size;
    for (const [pending, request] of this.unrecorded) {
      // Nothing stops the steps of a `finally`, so they end only when the recording is used up.
      if (needsAnswer(request) && !this.closed) {
        if (!pending.stop.halted) continue;
        this.excused.add(entryKeyOf(request));
      }
      this.unrecorded.delete(pending);
      this.resumeUnrecorded(pending, request);
    }
    return this.endOrder.size > before;
  }

  /** The recording takes the run no further. Later requests are answered only so that it ends. */
  close(): void {
    this.closed = true;
    this.parkedOn ??= [...this.parks.values()][0];
  }

  private endStoppedPark(): boolean {
    const stopped = [...this.parks.keys()].find(({ stop }) => stop.halted);
    if (!stopped) return false;
    this.parks.delete(stopped);
    this.endAtMark(stopped);
    return true;
  }

  private askForAttempt(pending: PendingRequest, request: AttemptRequest): void {
    const key = entryKeyOf(request);
    const entry = this.closed ? undefined : this.recording.byKey.get(key);
    if (entry) {
      this.unreached.delete(entry);
      const open = this.keepOpen(pending, entry.seq, entry);
      // In process this ends before the next branch starts, which may then not start at all.
      if (!this.isDurable && tookNoTurn(request, entry)) open.finish();
      return;
    }
    this.choices.diverged();
    if (this.closed || !this.recording.ended) this.excused.add(key);
    if (needsAnswer(request) || !this.recording.ended) this.unrecorded.set(pending, request);
    else this.resumeUnrecorded(pending, request);
  }

  private resumeUnrecorded(pending: PendingRequest, request: AttemptRequest): void {
    this.endOrder.set(entryKeyOf(request), this.endOrder.size);
    if (request.kind === 'note') pending.resume(pending.end(undefined));
    else pending.resume(unrecordedOutcome(request, pending.stop.halted));
  }

  /** Ends a request that has no trace entry: where the recording has its mark, or else at once. */
  private endAtMark(pending: PendingRequest): void {
    const seq = this.closed ? undefined : this.markNumbers.get(markKey(pending.request))?.pop();
    if (seq === undefined) pending.resume(null);
    else this.keepOpen(pending, seq, undefined);
  }

  private keepOpen(pending: PendingRequest, seq?: number, entry?: RecordedEntry): OpenRequest {
    const finish = () => {
      this.open.delete(open);
      if (!entry) return pending.resume(null);
      this.time = Math.max(this.time, entry.endTime);
      this.endOrder.set(keyOf(entry), this.endOrder.size);
      pending.resume(this.answers.replay(pending, entry));
    };
    const open = { pending, seq, entry, finish };
    this.open.add(open);
    return open;
  }
}
