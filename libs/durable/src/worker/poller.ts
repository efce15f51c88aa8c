import { startTimer } from '../../../platform/src/internal.js';
import type { Services } from '../services.js';
import type { Capabilities } from './capabilities.js';
import { PeriodicTask } from './periodic-task.js';

const RUNS_IN_A_SWEEP = 500;
const POLLS_BETWEEN_CHORES = 5;
const RUNS_IN_A_PRUNE = 500;

/** Finds the runs that are due in the store, so that no lost offer or timer can strand one. */
export class Poller {
  private readonly sweeps: PeriodicTask;
  private readonly chores: PeriodicTask;
  private timer: { readonly at: number; readonly cancel: () => void } | undefined;
  private backlog = false;
  private stopped = false;

  constructor(
    private readonly services: Services,
    private readonly capabilities: Capabilities,
    pollMillis: number,
  ) {
    const { onError } = services.settings;
    this.sweeps = new PeriodicTask(() => this.sweep(), pollMillis, onError);
    this.chores = new PeriodicTask(() => this.tidy(), pollMillis * POLLS_BETWEEN_CHORES, onError);
  }

  start(): void {
    this.sweeps.runNow();
    this.chores.runNow();
  }

  /** Sweeps at that time, on the engine's clock, rather than at the next poll after it. */
  pollAt(at: number): void {
    if (this.stopped || (this.timer && this.timer.at <= at)) return;
    const { clock } = this.services.interpreter.settings;
    this.timer?.cancel();
    const cancel = startTimer(clock, at - clock.now(), () => {
      this.timer = undefined;
      this.sweeps.runNow();
    });
    this.timer = { at, cancel };
  }

  /** The worker has nothing left to do, so a backlog need not wait for the next poll. */
  onIdle(): void {
    if (this.backlog) this.sweeps.runNow();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    await Promise.all([this.sweeps.stop(), this.chores.stop()]);
  }

  private async sweep(): Promise<void> {
    const { store, dispatcher, interpreter } = this.services;
    const now = interpreter.settings.clock.now();
    const [due, next] = await Promise.all([store.due(now, RUNS_IN_A_SWEEP), store.nextDue(now)]);
    this.backlog = due.length === RUNS_IN_A_SWEEP;
    dispatcher.offer(due);
    if (next !== undefined) this.pollAt(next);
  }

  private async tidy(): Promise<void> {
    const { store, settings, interpreter } = this.services;
    const now = interpreter.settings.clock.now();
    if ((await store.unpark(this.capabilities.list(), now)) > 0) this.sweeps.runNow();
    if (settings.retentionMillis === undefined) return;
    const pruned = await store.prune(now - settings.retentionMillis, RUNS_IN_A_PRUNE);
    if (pruned === RUNS_IN_A_PRUNE) this.chores.runNow();
  }
}
