import type { Clock } from '../contracts.js';
import type { Decision, Effect, Outcome } from '../trace/entry.js';
import type { DataRecord } from '../values/data.js';
import type { Platform } from './settings.js';
import type { Task } from './task.js';

/** Names one thing in a run that can be recorded. Kind, path and attempt tell it from all others. */
export interface EffectId {
  readonly kind: 'call' | 'wait' | 'undo' | 'note' | 'delay' | 'undoDelay' | 'undoing' | 'deadline';
  readonly path: string;
  readonly attempt: number;
  readonly module?: string | null;
  readonly operation?: string | null;
  /** Gives a step all its attempts again, less the `tries` that are under way. */
  renew?(tries: number): void;
  /** Whether starting the work now would call its operation. */
  willCall?(): boolean;
}

export type { Decision, Effect, Outcome };

export interface Awaited {
  readonly slot: EffectId;
  /** Epoch milliseconds, or `Infinity`. */
  readonly until: number;
  readonly signal?: { readonly name: string; readonly key: string | undefined };
}

/**
 * How the interpreter records, recalls and suspends.
 *
 * All that depends on the world or on timing happens inside `record` or arrives by `alarm`. What
 * the interpreter does in between follows from what those gave it, and in which order.
 */
export interface Journal {
  /** True while things are happening that listeners have heard of before. */
  readonly quiet: boolean;
  /** How many times the compensations that failed are to be tried again. */
  readonly undoRounds: number;
  /** The time that waits and deadlines count from. It is the same when the run is resumed. */
  now(): number;
  /** Gives what `work` gave, once that is safe. When it was recorded before, `work` never starts. */
  record<Value extends Outcome | null>(slot: EffectId, work: Task<Value>): Task<Value>;
  /** Whether an earlier process may have begun this work without recording its end. */
  wasCutOff(slot: EffectId): boolean;
  /** Whether this work was cut off, and can safely be done again to learn how it ends. */
  canFinish(slot: EffectId): boolean;
  /** Why `value` cannot be recorded, if it cannot. */
  validate(value: DataRecord): string | undefined;
  /** For use inside `record`. Calls `wake` later, with a signal's payload or at the time. */
  wait(awaited: Awaited, wake: (payload?: DataRecord) => void): () => void;
  /**
   * Calls `ring` at the time, unless the function that it gives is called first. `ring` says
   * whether it ended anything.
   */
  alarm(slot: EffectId, at: number, ring: () => boolean): () => void;
  /** Asked before each step. Gives a promise when the run should let other work through first. */
  pace(): Promise<void> | undefined;
}

const STEPS_BETWEEN_LOOKS = 16;
const MAX_STEPS_IN_A_TURN = 2048;
const MAX_MILLIS_IN_A_TURN = 10;

/** The journal of an in-process run: it keeps nothing, and waits on the clock. */
export class NoJournal implements Journal {
  readonly quiet = false;
  readonly undoRounds = 0;
  private alarms: Map<() => void, number> | undefined;
  /** No alarm is due before this. */
  private nextAlarm = Infinity;
  private steps = 0;
  private turnStart: number | undefined;
  private pause: Promise<void> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly platform: Platform,
  ) {}

  now(): number {
    return this.clock.now();
  }

  record<Value extends Outcome | null>(_slot: EffectId, work: Task<Value>): Task<Value> {
    return work;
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

  wait({ until }: Awaited, wake: () => void): () => void {
    return this.platform.startTimer(this.clock, until - this.clock.now(), wake);
  }

  alarm(_slot: EffectId, at: number, ring: () => void): () => void {
    const cancel = this.platform.startTimer(this.clock, at - this.clock.now(), ring);
    const alarms = (this.alarms ??= new Map()).set(ring, at);
    this.nextAlarm = Math.min(this.nextAlarm, at);
    return () => {
      alarms.delete(ring);
      cancel();
    };
  }

  pace(): Promise<void> | undefined {
    if (this.alarms) this.ringOverdue(this.alarms);
    if (this.pause || ++this.steps % STEPS_BETWEEN_LOOKS !== 0) return this.pause;

    const now = this.clock.now();
    this.turnStart ??= now;
    if (this.steps < MAX_STEPS_IN_A_TURN && now - this.turnStart < MAX_MILLIS_IN_A_TURN) return;
    return (this.pause = this.platform.nextTurn().then(() => {
      this.steps = 0;
      this.turnStart = this.clock.now();
      this.pause = undefined;
    }));
  }

  /** Steps that never really wait would otherwise run past a deadline before its timer can fire. */
  private ringOverdue(alarms: Map<() => void, number>): void {
    const now = this.clock.now();
    if (now < this.nextAlarm) return;
    this.nextAlarm = Infinity;
    for (const [ring, at] of alarms) {
      if (at > now) this.nextAlarm = Math.min(this.nextAlarm, at);
      else if (alarms.delete(ring)) ring();
    }
  }
}
