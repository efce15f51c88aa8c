import { setTimeout } from 'node:timers';
import { waitAtMost } from '../../../platform/src/internal.js';

type Fail = (error: unknown) => void;

/** At closing, the database counts as unreachable once it has answered nothing for this long. */
const SILENCE_MILLIS = 2000;

/** The requests that have no answer yet. Each fails at its deadline, wherever it is held up. */
export class OpenRequests {
  /** Each request's deadline. All have the same timeout, so the first is the earliest. */
  readonly #deadlines = new Map<Fail, number>();
  #hasTimer = false;
  #answers = 0;
  #onEmpty: (() => void) | undefined;

  constructor(private readonly timeoutMillis: number) {}

  /** `fail` has to call `remove`. */
  add(fail: Fail): void {
    this.#deadlines.set(fail, performance.now() + this.timeoutMillis);
    if (!this.#hasTimer) this.#expireIn(this.timeoutMillis);
  }

  has(fail: Fail): boolean {
    return this.#deadlines.has(fail);
  }

  remove(fail: Fail, answered: boolean): void {
    if (answered) this.#answers++;
    if (this.#deadlines.delete(fail) && this.#deadlines.size === 0) this.#onEmpty?.();
  }

  /** Waits for the requests for as long as the database answers any, then fails the rest. */
  async drain(): Promise<void> {
    const empty = new Promise<void>((resolve) => (this.#onEmpty = resolve));
    for (let answers = -1; answers < this.#answers && this.#deadlines.size > 0;) {
      answers = this.#answers;
      await waitAtMost(SILENCE_MILLIS, empty);
    }
    for (const fail of this.#deadlines.keys()) fail(new Error('it is closed'));
  }

  #expireIn(millis: number): void {
    this.#hasTimer = true;
    setTimeout(this.#expire, millis).unref();
  }

  readonly #expire = (): void => {
    this.#hasTimer = false;
    for (const [fail, deadline] of this.#deadlines) {
      const left = deadline - performance.now();
      if (left > 0) return this.#expireIn(left);
      fail(new Error(`there was no answer within ${this.timeoutMillis} ms (option timeoutMillis)`));
    }
  };
}
