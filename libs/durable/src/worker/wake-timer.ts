import type { Clock } from '../../../core/src/index.js';
import { startTimer } from '../../../platform/src/internal.js';

/** One timer, which is set again only when its time changes. */
export class WakeTimer {
  private running: { readonly at: number; readonly cancel: () => void } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onDue: () => void,
  ) {}

  /** A time that has passed, or `Infinity`, only stops it. */
  set(at: number, now: number): void {
    if (at === this.running?.at) return;
    this.cancel();
    if (at <= now || at === Infinity) return;
    const fire = () => {
      this.running = undefined;
      this.onDue();
    };
    this.running = { at, cancel: startTimer(this.clock, at - now, fire) };
  }

  cancel(): void {
    this.running?.cancel();
    this.running = undefined;
  }
}
