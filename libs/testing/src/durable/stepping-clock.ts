import { ManualClock } from '../manual-clock.js';

export interface ClockWork {
  watchSleep(sleep: Promise<void>): void;
  /** Lets all happen that can at this time, and gives the next time at which a stored run is due. */
  settle(): Promise<number | undefined>;
}

/** Stops at each moment when something is due, so that what follows counts from that moment. */
export class SteppingClock extends ManualClock {
  readonly #work: ClockWork;
  readonly #timers = new Set<{ readonly due: number }>();

  constructor(start: number | Date, work: ClockWork) {
    super(start);
    this.#work = work;
  }

  override sleep(millis: number, signal?: AbortSignal): Promise<void> {
    const timer = { due: this.now() + millis };
    const forget = () => void this.#timers.delete(timer);
    const sleep = super.sleep(millis, signal);
    this.#timers.add(timer);
    sleep.then(forget, forget);
    this.#work.watchSleep(sleep);
    return sleep;
  }

  override async advance(millis: number): Promise<void> {
    // The base class has the words for a bad argument.
    if (!(millis >= 0 && Number.isFinite(millis))) return super.advance(millis);
    const target = this.now() + millis;
    for (;;) {
      let next = Math.min(target, (await this.#work.settle()) ?? target);
      if (this.now() >= target) return;
      for (const { due } of this.#timers) if (due < next) next = due;
      await super.advance(Math.max(0, next - this.now()));
    }
  }
}
