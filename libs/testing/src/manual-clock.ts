import type { Clock } from '../../core/src/index.js';
import { describeValue } from '../../core/src/internal.js';
import { nextTurn } from '../../platform/src/internal.js';

interface Timer {
  readonly due: number;
  readonly fire: () => void;
}

/** A clock that moves only when it is told to, so that a test never sleeps. */
export class ManualClock implements Clock {
  #now: number;
  readonly #timers = new Set<Timer>();

  constructor(start: number | Date = 0) {
    this.#now = Number(start);
    if (!Number.isFinite(this.#now)) {
      const found = describeValue(start);
      throw new TypeError(
        `A ManualClock starts at epoch milliseconds or a valid Date, not ${found}`,
      );
    }
  }

  /** How many waits have neither ended nor been aborted. */
  get pending(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#now;
  }

  sleep(millis: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (!(millis > 0)) return resolve();
      const abort = () => {
        this.#timers.delete(timer);
        reject(signal?.reason as Error);
      };
      const fire = () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      const timer = { due: this.#now + millis, fire };
      this.#timers.add(timer);
      signal?.addEventListener('abort', abort, { once: true });
    });
  }

  /**
   * Moves time on. Waits end in the order in which they are due, and what each sets off runs
   * before the next ends, unless it needs real I/O.
   */
  async advance(millis: number): Promise<void> {
    if (!(millis >= 0 && Number.isFinite(millis))) {
      throw new TypeError(`advance() takes milliseconds, 0 or more, not ${describeValue(millis)}`);
    }
    const target = this.#now + millis;
    for (;;) {
      await settle();
      let due = Infinity;
      for (const timer of this.#timers) due = Math.min(due, timer.due);
      if (due > target) break;
      this.#now = Math.max(this.#now, due);
      for (const timer of this.#timers) {
        if (timer.due === due && this.#timers.delete(timer)) timer.fire();
      }
    }
    this.#now = Math.max(this.#now, target);
  }
}

/** A long run yields to the event loop now and then, so one turn of it is not always enough. */
async function settle(): Promise<void> {
  for (let turn = 0; turn < 4; turn++) await nextTurn();
}
