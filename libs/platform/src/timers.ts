import { clearTimeout as clearTimeoutOfNode, setTimeout as setTimeoutOfNode } from 'node:timers';
import type { Clock } from '../../core/src/index.js';

/** A longer timer overflows and fires at once. */
export const MAX_TIMER_MILLIS = 2 ** 31 - 1;

/** For a timer that has fired, which may be up to a millisecond before the wall clock says so. */
function fireNotBefore(due: number, callback: () => void): NodeJS.Timeout | undefined {
  if (Date.now() < due) return setTimeout(callback, 1);
  callback();
  return undefined;
}

/** `setTimeout` for any delay, however long, that never fires early. Gives a function to cancel it. */
export function startSystemTimer(millis: number, callback: () => void): () => void {
  const due = Date.now() + millis;
  let timer: NodeJS.Timeout | undefined;
  const wait = (left: number) => {
    if (left > MAX_TIMER_MILLIS)
      timer = setTimeout(wait, MAX_TIMER_MILLIS, left - MAX_TIMER_MILLIS);
    else timer = setTimeout(fire, Math.ceil(left));
  };
  const fire = () => (timer = fireNotBefore(due, callback));
  wait(Math.max(0, millis));
  return () => clearTimeout(timer);
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (millis, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        cancel();
        reject(signal?.reason as Error);
      };
      const cancel = startSystemTimer(millis, () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      });
      signal?.addEventListener('abort', abort, { once: true });
    }),
};

/** Another clock, with a constant added to its time. */
export class ShiftedClock implements Clock {
  shift = 0;

  constructor(readonly base: Clock) {}

  now(): number {
    return this.base.now() + this.shift;
  }

  sleep(millis: number, signal?: AbortSignal): Promise<void> {
    return this.base.sleep(millis, signal);
  }
}

// Copied at load, because fake timers may replace the module's export as well as the global.
const realSetTimeout: unknown = setTimeoutOfNode;

/**
 * Whether the clock's timers are Node's own, so that `clock.sleep` can be bypassed. A test's fake
 * timers may have no working `refresh()`, and may fire in a row with no turn for promises between.
 */
export const usesNodeTimers = (clock: Clock): boolean =>
  (clock === systemClock || (clock instanceof ShiftedClock && clock.base === systemClock)) &&
  setTimeout === realSetTimeout;

/** A timer on a `Clock`. After the function that it gives is called, `callback` never is. */
export function startTimer(clock: Clock, millis: number, callback: () => void): () => void {
  // Going through `sleep` costs an AbortController, which is more than a whole step does.
  if (usesNodeTimers(clock)) return startSystemTimer(millis, callback);
  const timer = new AbortController();
  clock.sleep(Math.max(0, millis), timer.signal).then(
    () => timer.signal.aborted || callback(),
    () => undefined,
  );
  // The reason is given because making the default one, with its stack, is slow.
  return () => timer.abort('no longer needed');
}

// Taken at load, so that a test's fake timers cannot stall a long run.
const defer: (callback: () => void) => unknown =
  typeof setImmediate === 'function' ? setImmediate : setTimeout;

/** Resolves after timers and I/O have had a turn. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}

/** Waits for `work` to settle either way, but no longer than `millis`. Says whether it has. */
export function waitAtMost(millis: number, work: Promise<unknown> | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeoutOfNode(resolve, millis, false);
    const settled = () => {
      clearTimeoutOfNode(timer);
      resolve(true);
    };
    Promise.resolve(work).then(settled, settled);
  });
}
