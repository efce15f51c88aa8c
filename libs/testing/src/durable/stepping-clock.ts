import { ManualClock } from '../manual-clock.js';

export interface ClockHooks {
  watchSleep(sleep: Promise<void>): void;
  /** Waits until the worker is idle, and gives the next time at which a stored run is due. */
  settle(): Promise<number | undefined>;
}

/** Stops at each moment when something is due, so that what follows counts from that moment. */
export class SteppingClock extends ManualClock {
  readonly #hooks: ClockHooks;
  readonly #timers = new Set<{ readonly due: number }>();

  constructor(start: number | Date, hooks: ClockHooks) {
    super(start);
    this.#hooks = hooks;
  }

  override sleep(millis: number, signal?: AbortSignal): Promise<void> {
    const timer = { due: this.now() + millis };
    const forget = () => void this.#timers.delete(timer);
    const sleep = super.sleep(millis, signal);
    this.#timers.add(timer);
    sleep.then(forget, forget);
    this.#hooks.watchSleep(sleep);
    return sleep;
  }

  override async advance(millis: number): Promise<void> {
    // The base class throws the error for a bad argument.
    if (!(millis >= 0 && Number.isFinite(millis))) return super.advance(millis);
    const target = this.now() + millis;
    for (;;) {
      let next = Math.min(target, (await this.#hooks.settle()) ?? target);
      if (this.now() >= target) return;
      for (const { due } of this.#timers) if (due < next) next = due;
      await super.advance(Math.max(0, next - this.now()));
    }
  }
}
