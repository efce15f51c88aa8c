import type { Clock } from '../../core/src/index.js';

/** A longer timer overflows and fires at once. */
const MAX_TIMER_MILLIS = 2 ** 31 - 1;

/** `setTimeout` for any delay, however long, that never fires early. Gives a function to cancel it. */
function startSystemTimer(millis: number, callback: () => void): () => void {
  // A timer may fire up to a millisecond before the wall clock says that it is due.
  const due = Date.now() + millis;
  let timer: NodeJS.Timeout;
  const wait = (left: number) => {
    if (left > MAX_TIMER_MILLIS)
      timer = setTimeout(wait, MAX_TIMER_MILLIS, left - MAX_TIMER_MILLIS);
    else timer = setTimeout(topUp, Math.ceil(left));
  };
  const topUp = () => {
    if (Date.now() < due) timer = setTimeout(callback, 1);
    else callback();
  };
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

/** A timer on a `Clock`. After the function that it gives is called, `callback` never is. */
export function startTimer(clock: Clock, millis: number, callback: () => void): () => void {
  // Going through `sleep` costs an AbortController, which is more than a whole step does.
  if (clock === systemClock) return startSystemTimer(millis, callback);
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
