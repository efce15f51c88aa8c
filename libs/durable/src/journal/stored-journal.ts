import type { Awaited, Journal, Outcome, EffectId, Task } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import type { Codec } from '../codec/codec.js';
import { UnreadableRun } from '../errors.js';
import { effectKey, type EffectRecord } from './records.js';
import { Waits } from './waits.js';

/** Work that the interpreter has asked for, and that has no record yet. */
export interface OpenWork {
  readonly slot: EffectId;
  readonly task: Task<Outcome | null>;
  readonly resume: (outcome: Outcome | null) => void;
  /** It was open when the stored journal ran out, so an earlier process knew of it. */
  inherited: boolean;
}

export interface Alarm {
  readonly slot: EffectId;
  readonly at: number;
  readonly ring: () => boolean;
}

/**
 * The journal of a durable run. It starts no work itself: the interpreter's requests stay open
 * until their records are delivered, whether those are read from the store or were just written.
 *
 * Records are delivered one at a time in the order in which they are stored, and the interpreter
 * runs synchronously from each to its next requests. That order therefore fixes every decision:
 * which items were let in, which failure came first, and which calls may have begun.
 */
export class StoredJournal implements Journal {
  quiet = true;
  undoRounds = 0;
  /** Whether inherited work may have begun. */
  inDoubt = false;
  /** Inherited calls have been taking workers down. */
  poisoned = false;
  readonly open = new Map<string, OpenWork>();
  readonly unstarted = new Set<OpenWork>();
  readonly alarms = new Map<string, Alarm>();
  /** Deadlines that came when their flow had ended, or was being aborted already. */
  readonly idleDeadlines = new Set<EffectRecord>();
  readonly waits = new Waits();

  constructor(
    private readonly codec: Codec,
    private time: number,
  ) {}

  now(): number {
    return this.time;
  }

  *record<Value extends Outcome | null>(slot: EffectId, task: Task<Value>): Task<Value> {
    return (yield (resume) => {
      const work = { slot, task, resume, inherited: false };
      this.open.set(effectKey(slot), work);
      this.unstarted.add(work);
    }) as Value;
  }

  wasCutOff(slot: EffectId): boolean {
    return this.inDoubt && this.open.get(effectKey(slot))?.inherited === true;
  }

  canFinish(slot: EffectId): boolean {
    return !this.poisoned && this.wasCutOff(slot);
  }

  validate(value: DataRecord): string | undefined {
    return this.codec.validate(value);
  }

  wait(awaited: Awaited, wake: (payload?: DataRecord) => void): () => void {
    return this.waits.add(awaited, wake);
  }

  alarm(slot: EffectId, at: number, ring: () => boolean): () => void {
    const key = effectKey(slot);
    this.alarms.set(key, { slot, at, ring });
    return () => this.alarms.delete(key);
  }

  /** Each step waits for the store anyway, and a pause that is not recorded could not be repeated. */
  pace(): undefined {
    return undefined;
  }

  deliver(record: EffectRecord): void {
    const key = effectKey(record);
    this.time = Math.max(this.time, record.at);
    if (record.kind === 'deadline') {
      // Its flow may have ended while the record was being written.
      const alarm = this.alarms.get(key);
      this.alarms.delete(key);
      if (!alarm?.ring()) this.idleDeadlines.add(record);
      return;
    }
    const work = this.open.get(key);
    if (!work) {
      throw new UnreadableRun(
        `The journal has a ${record.kind} of step "${record.path}" where the flow does not lead ` +
          'to one. Has an evaluator or a limit changed since the run began?',
      );
    }
    this.open.delete(key);
    this.unstarted.delete(work);
    work.resume(record.outcome ?? null);
  }

  /** True while a call that an earlier process may have begun has no record. */
  hasCallsInDoubt(): boolean {
    if (!this.inDoubt) return false;
    for (const { slot, inherited } of this.open.values()) {
      if (inherited && (slot.kind === 'call' || slot.kind === 'undo')) return true;
    }
    return false;
  }
}
