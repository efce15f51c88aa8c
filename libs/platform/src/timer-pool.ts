import { AsyncResource } from 'node:async_hooks';
import { performance } from 'node:perf_hooks';
import type { Clock } from '../../core/src/index.js';
import type { TimerPool } from '../../core/src/internal.js';
import { MAX_TIMER_MILLIS, startSystemTimer, startTimer, usesNodeTimers } from './timers.js';

/**
 * Setting and clearing a timer of Node costs about as much as a whole step, and nearly every timeout
 * is cancelled. So calls that follow one another share one timer of Node and only note when they are
 * due. If it fires for a call that has ended, it is set again for the call under way.
 */
export class ReusingTimerPool implements TimerPool {
  private timeout: NodeJS.Timeout | undefined = undefined;
  /** The `due` that Node's timer was set for. */
  private setFor = Infinity;
  /** On the monotonic clock, which a change of the system's time does not move. */
  private due = Infinity;
  private callback: (() => void) | undefined = undefined;
  /** Node's timer keeps the async context that it was set in, but each callback needs its own. */
  private context: AsyncResource | undefined = undefined;
  private closed = false;

  start(millis: number, callback: () => void): () => void {
    if (this.closed || this.callback || millis > MAX_TIMER_MILLIS) {
      return startSystemTimer(millis, callback);
    }
    this.callback = callback;
    this.context = new AsyncResource('bareflow');
    this.due = performance.now() + millis;
    if (this.due < this.setFor) this.set(millis);
    return () => {
      if (this.callback !== callback) return;
      this.callback = undefined;
      if (this.closed) this.clear();
    };
  }

  close(): void {
    this.closed = true;
    if (!this.callback) this.clear();
  }

  private set(millis: number, mayBeEarly = true): void {
    this.clear();
    this.setFor = this.due;
    this.timeout = setTimeout(() => this.fire(mayBeEarly), millis);
  }

  /** Node keeps its list for this delay only if the timer is unreferenced. The next run needs it. */
  private clear(): void {
    clearTimeout(this.timeout?.unref());
  }

  private fire(mayBeEarly: boolean): void {
    const { callback, due, setFor } = this;
    this.setFor = Infinity;
    if (!callback) return;
    const left = due - performance.now();
    // Also when overdue: after a blocked event loop, timers that were due sooner have to go first.
    if (due !== setFor) return this.set(Math.max(1, Math.ceil(left)));
    // Node counts in whole milliseconds, so its timer can be up to one early.
    if (left > 0 && mayBeEarly) return this.set(1, false);
    this.callback = undefined;
    this.context!.runInAsyncScope(callback);
  }
}

export function createTimerPool(clock: Clock): TimerPool {
  if (usesNodeTimers(clock)) return new ReusingTimerPool();
  return { start: (millis, callback) => startTimer(clock, millis, callback), close() {} };
}
