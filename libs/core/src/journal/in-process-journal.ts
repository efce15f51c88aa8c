import type { Rank } from '../engine/rank.js';
import type { RunSetup } from '../engine/run.js';
import { createWatcher, unwatch } from '../engine/scope.js';
import type { Settings } from '../engine/settings.js';
import type { Outcome } from '../trace/entry.js';
import { MemoryCallStore } from './call-store.js';
import { InProcessPacer } from './in-process-pacer.js';
import type { Journal, PendingRequest } from './journal.js';
import { Performer, type PerformerOwner } from './performer.js';
import { RankedTimers } from './ranked-timers.js';
import type { Answer, DeadlineRequest, WaitWork } from './requests.js';

const STEPS_BETWEEN_CLOCK_READINGS = 16;
const MAX_STEPS_IN_A_TURN = 2048;
const MAX_MILLIS_IN_A_TURN = 10;

/** The journal of `execute()`: it does each request's work at once, and records nothing. */
export class InProcessJournal implements Journal, PerformerOwner {
  readonly undoRounds = 0;
  readonly allowsRetry = false;
  readonly performer: Performer;
  /** The time of each deadline, by the function that expires it. */
  private deadlines: Map<() => void, number> | undefined;
  /** No deadline comes before this. */
  private nextDeadline = Infinity;
  private readonly rankedTimers: RankedTimers | undefined;
  private readonly pacer: InProcessPacer | undefined;
  private stepsInTurn = 0;
  private turnStart: number | undefined;
  private nextTurn: Promise<void> | undefined;

  constructor(
    private readonly settings: Settings,
    run: RunSetup,
  ) {
    this.performer = new Performer(settings, run, this, new MemoryCallStore());
    this.pacer = run.plan.hasRateLimit ? new InProcessPacer(this.performer) : undefined;
    this.rankedTimers = run.plan.hasRace ? new RankedTimers(settings) : undefined;
  }

  now(): number {
    return this.settings.clock.now();
  }

  ask(pending: PendingRequest): void {
    const rate = this.pacer && pending.rate?.();
    if (rate) this.pacer.add(pending, rate);
    else this.performer.perform(pending, 'none');
  }

  onOutcome(pending: PendingRequest, outcome: Outcome | null): void {
    this.pacer?.pauseForRetryAfter(pending, outcome);
    pending.resume(outcome);
  }

  startWait(pending: PendingRequest, { until }: WaitWork): void {
    const { stop } = pending;
    const end = new Promise<'halted' | 'due'>((resolve) => {
      if (stop.halted) return resolve('halted');
      const onHalt = createWatcher(() => {
        unwatch(onHalt);
        cancel();
        resolve('halted');
      });
      stop.watch(onHalt);
      const cancel = this.startTimer(until, stop.rank, () => {
        unwatch(onHalt);
        resolve('due');
      });
    });
    // The further promise lets a call that is stopped at the same moment report first.
    this.performer.finishAfter(
      pending,
      end.then((type): Answer => ({ type })),
    );
  }

  private startTimer(until: number, rank: Rank, wake: () => void): () => void {
    if (this.rankedTimers) return this.rankedTimers.start(until, rank, wake);
    const { platform, clock } = this.settings;
    return platform.startTimer(clock, until - clock.now(), wake);
  }

  setDeadline({ until }: DeadlineRequest, expire: () => void): () => void {
    const { platform, clock } = this.settings;
    const cancelTimer = platform.startTimer(clock, until - clock.now(), expire);
    const deadlines = (this.deadlines ??= new Map()).set(expire, until);
    this.nextDeadline = Math.min(this.nextDeadline, until);
    return () => {
      deadlines.delete(expire);
      cancelTimer();
    };
  }

  validate(): undefined {
    return undefined;
  }

  /** Steps that never really wait would otherwise keep the event loop from timers and I/O. */
  yieldIfBusy(): Promise<void> | undefined {
    if (this.deadlines) this.expireOverdue(this.deadlines);
    if (this.nextTurn) return this.nextTurn;
    if (++this.stepsInTurn % STEPS_BETWEEN_CLOCK_READINGS !== 0) return undefined;

    const now = this.now();
    this.turnStart ??= now;
    const isBusy =
      this.stepsInTurn >= MAX_STEPS_IN_A_TURN || now - this.turnStart >= MAX_MILLIS_IN_A_TURN;
    if (!isBusy) return undefined;
    return (this.nextTurn = this.settings.platform.nextTurn().then(() => {
      this.stepsInTurn = 0;
      this.turnStart = this.now();
      this.nextTurn = undefined;
    }));
  }

  /** A deadline holds even when the run gives its timer no turn to fire in. */
  private expireOverdue(deadlines: Map<() => void, number>): void {
    const now = this.now();
    if (now < this.nextDeadline) return;
    this.nextDeadline = Infinity;
    for (const [expire, until] of deadlines) {
      if (until > now) this.nextDeadline = Math.min(this.nextDeadline, until);
      else if (deadlines.delete(expire)) expire();
    }
  }
}
