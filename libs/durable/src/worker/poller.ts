import { startTimer } from '../../../platform/src/internal.js';
import type { Services } from '../services.js';
import type { Capabilities } from './capabilities.js';
import { PeriodicTask } from './periodic-task.js';

const MAX_RUNS_PER_POLL = 500;
const POLLS_PER_MAINTENANCE = 5;
const MAX_RUNS_PER_PRUNE = 500;

/**
 * Offers the dispatcher the runs that are due or whose lease has expired, so that a run goes on even
 * if an offer or a timer is lost. Less often, it unparks runs and deletes those past retention.
 */
export class Poller {
  private readonly polling: PeriodicTask;
  private readonly maintenance: PeriodicTask;
  private timer: { readonly at: number; readonly cancel: () => void } | undefined;
  /** The last poll reached its limit, so more runs may be due. */
  private backlog = false;
  private stopped = false;

  constructor(
    private readonly services: Services,
    private readonly capabilities: Capabilities,
    pollMillis: number,
  ) {
    const { onError } = services.settings;
    this.polling = new PeriodicTask(() => this.poll(), pollMillis, onError);
    this.maintenance = new PeriodicTask(
      () => this.maintain(),
      pollMillis * POLLS_PER_MAINTENANCE,
      onError,
    );
  }

  start(): void {
    this.polling.runNow();
    this.maintenance.runNow();
  }

  /** Polls at that time on the engine's clock, rather than at the next interval after it. */
  pollAt(at: number): void {
    if (this.stopped || (this.timer && this.timer.at <= at)) return;
    const { clock } = this.services.interpreter.settings;
    this.timer?.cancel();
    const cancel = startTimer(clock, at - clock.now(), () => {
      this.timer = undefined;
      this.polling.runNow();
    });
    this.timer = { at, cancel };
  }

  /** The worker has nothing left to do, so a backlog need not wait for the next poll. */
  onIdle(): void {
    if (this.backlog) this.polling.runNow();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    await Promise.all([this.polling.stop(), this.maintenance.stop()]);
  }

  private async poll(): Promise<void> {
    const { store, dispatcher, interpreter } = this.services;
    const now = interpreter.settings.clock.now();
    const [due, next] = await Promise.all([store.due(now, MAX_RUNS_PER_POLL), store.nextDue(now)]);
    this.backlog = due.length === MAX_RUNS_PER_POLL;
    dispatcher.offer(due);
    if (next !== undefined) this.pollAt(next);
  }

  private async maintain(): Promise<void> {
    const { store, settings, interpreter } = this.services;
    const now = interpreter.settings.clock.now();
    if ((await store.unpark(this.capabilities.list(), now)) > 0) this.polling.runNow();
    if (settings.retentionMillis === undefined) return;
    const pruned = await store.prune(now - settings.retentionMillis, MAX_RUNS_PER_PRUNE);
    if (pruned === MAX_RUNS_PER_PRUNE) this.maintenance.runNow();
  }
}
