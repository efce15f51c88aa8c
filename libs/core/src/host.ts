import type { Clock } from './contracts.js';

// The defaults for what is otherwise handed in. They use only what every JavaScript host has.

/** A longer timer overflows and fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (millis, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      // A timer may fire up to a millisecond before the wall clock says that it is due.
      const due = Date.now() + millis;
      let timer: ReturnType<typeof setTimeout>;
      const abort = () => {
        clearTimeout(timer);
        reject(signal?.reason as Error);
      };
      const finish = () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      const wait = (left: number) => {
        if (left > LONGEST_TIMER) timer = setTimeout(wait, LONGEST_TIMER, left - LONGEST_TIMER);
        else timer = setTimeout(topUp, Math.ceil(left));
      };
      const topUp = () => {
        if (Date.now() < due) timer = setTimeout(finish, 1);
        else finish();
      };
      signal?.addEventListener('abort', abort, { once: true });
      wait(Math.max(0, millis));
    }),
};

export const randomId = (): string => crypto.randomUUID();

// Taken at load, so that a test's fake timers cannot stall a long run.
const defer: (callback: () => void) => unknown =
  typeof setImmediate === 'function' ? setImmediate : setTimeout;

/** Resolves after timers and I/O have had a turn. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}
