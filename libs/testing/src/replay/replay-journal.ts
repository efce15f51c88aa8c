import type { Awaited, Journal, Outcome, EffectId, Task } from '../../../core/src/internal.js';
import type { Guesses } from './guesses.js';
import { keyOf, type RecordedEntry, type Recording } from './recording.js';
import { leafOf, passOver, placeOf, reenact } from './reenact.js';

/** An attempt that has begun, and whose end is in the recording. */
export interface OpenAttempt {
  readonly slot: EffectId;
  readonly entry: RecordedEntry;
  readonly finish: () => void;
}

export interface Deadline {
  readonly path: string;
  readonly at: number;
  readonly ring: () => void;
}

/** Does no work and no waiting: what the interpreter asks for stays open until it is finished. */
export class ReplayJournal implements Journal {
  readonly quiet = true;
  readonly undoRounds = 0;
  readonly open = new Set<OpenAttempt>();
  readonly deadlines = new Set<Deadline>();
  /** Entries that the run has not come to. */
  readonly unreached: Set<RecordedEntry>;
  /** Attempts that the recording lacks because the run was stopped before them. */
  readonly excused = new Set<string>();
  /** Attempts that the recording lacks, and that wait to see whether the run is stopped. */
  private readonly strangers = new Map<EffectId, () => void>();
  /** When the last delay between attempts ends. No entry shows the time that those take. */
  delayedUntil = -Infinity;
  private time: number;
  private closed = false;

  constructor(
    private readonly recording: Recording,
    private readonly guesses: Guesses,
  ) {
    const { entries } = recording;
    this.unreached = new Set(entries);
    this.time = entries.reduce(
      (first, { startTime }) => Math.min(first, startTime),
      entries[0]?.startTime ?? 0,
    );
  }

  now(): number {
    return this.time;
  }

  *record<Value extends Outcome | null>(slot: EffectId, work: Task<Value>): Task<Value> {
    // Begun only to learn how long it is.
    if (slot.kind === 'delay') work.next();
    if (!['call', 'wait', 'undo', 'note'].includes(slot.kind)) return null as Value;
    const key = keyOf(placeOf(slot));
    const entry = this.closed ? undefined : this.recording.byKey.get(key);
    if (entry) {
      this.unreached.delete(entry);
      yield (resume) => {
        const finish = () => {
          this.open.delete(attempt);
          this.time = Math.max(this.time, entry.endTime);
          resume();
        };
        const attempt = { slot, entry, finish };
        this.open.add(attempt);
      };
      return reenact(slot, work as Task<Outcome>, entry, this.recording) as Value;
    }

    this.guesses.strayed();
    if (this.closed || !this.recording.ended) this.excused.add(key);
    const leaf = leafOf(slot);
    if (!leaf) return yield* work;
    if (slot.kind !== 'undo') yield (resume) => void this.strangers.set(slot, resume);
    return passOver(leaf) as Value;
  }

  /** Lets go of the unrecorded attempts in the parts of the run that have been stopped. */
  dismissStrangers(): void {
    for (const [slot, resume] of this.strangers) {
      if (!leafOf(slot)!.frame.scope.halted) continue;
      if (!this.closed) this.excused.add(keyOf(placeOf(slot)));
      this.strangers.delete(slot);
      resume();
    }
  }

  /** The recording takes the run no further. What it does from here on only winds it up. */
  close(): void {
    this.closed = true;
  }

  alarm({ path }: EffectId, at: number, ring: () => void): () => void {
    const cancel = () => void this.deadlines.delete(deadline);
    const deadline = { path, at, ring: () => (cancel(), ring()) };
    this.deadlines.add(deadline);
    return cancel;
  }

  wait({ until }: Awaited, wake: () => void): () => void {
    this.delayedUntil = Math.max(this.delayedUntil, until);
    wake();
    return () => undefined;
  }

  wasCutOff(): boolean {
    return false;
  }

  canFinish(): boolean {
    return false;
  }

  validate(): undefined {
    return undefined;
  }

  pace(): undefined {
    return undefined;
  }
}
