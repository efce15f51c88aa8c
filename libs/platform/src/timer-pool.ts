import { AsyncResource } from 'node:async_hooks';
import type { Clock } from '../../core/src/index.js';
import type { TimerPool } from '../../core/src/internal.js';
import { fireNotBefore, MAX_TIMER_MILLIS, startSystemTimer } from './timers.js';
import { startTimer, usesNodeTimers } from './timers.js';

/** A timer of Node that can be started again and again, always for the same delay. */
class ReusableTimer {
  private timeout: NodeJS.Timeout | undefined = undefined;
  private callback: (() => void) | undefined = undefined;
  /** Node's timer keeps the async context of its first start, but each callback needs its own. */
  private context: AsyncResource | undefined = undefined;
  private due = 0;

  constructor(readonly millis: number) {}

  get isFree(): boolean {
    return this.callback === undefined;
  }

  start(callback: () => void): void {
    this.callback = callback;
    this.context = new AsyncResource('bareflow');
    this.due = Date.now() + this.millis;
    if (this.timeout) this.timeout.refresh();
    else this.timeout = setTimeout(() => this.fire(), this.millis);
  }

  /** Node's timer runs on, and does nothing when it fires. */
  stop(callback: () => void): void {
    if (this.callback === callback) this.callback = undefined;
  }

  clear(): void {
    clearTimeout(this.timeout);
  }

  private fire(): void {
    const { callback } = this;
    this.timeout = undefined;
    if (!callback) return;
    fireNotBefore(this.due, () => {
      if (this.callback !== callback) return;
      this.callback = undefined;
      this.context!.runInAsyncScope(callback);
    });
  }
}

/**
 * Setting and clearing a timer of Node costs about as much as a whole step. The steps of a run
 * mostly have the same timeout and follow one another, so they can restart one timer instead.
 */
export class ReusingTimerPool implements TimerPool {
  private reusable: ReusableTimer | undefined = undefined;
  private closed = false;

  start(millis: number, callback: () => void): () => void {
    const { closed, reusable } = this;
    if (closed || millis > MAX_TIMER_MILLIS || reusable?.isFree === false) {
      return startSystemTimer(millis, callback);
    }
    if (reusable?.millis !== millis) {
      reusable?.clear();
      this.reusable = new ReusableTimer(millis);
    }
    const timer = this.reusable!;
    timer.start(callback);
    return () => {
      timer.stop(callback);
      if (this.closed) timer.clear();
    };
  }

  close(): void {
    this.closed = true;
    if (this.reusable?.isFree) this.reusable.clear();
  }
}

export function createTimerPool(clock: Clock): TimerPool {
  if (usesNodeTimers(clock)) return new ReusingTimerPool();
  return { start: (millis, callback) => startTimer(clock, millis, callback), close() {} };
}
