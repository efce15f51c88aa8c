import { toFlowError } from '../run-errors.js';
import type { Outcome } from '../trace/entry.js';
import type { PendingRequest } from './journal.js';
import { Pacer } from './pacer.js';
import type { Performer } from './performer.js';
import type { Answer, Rate } from './requests.js';

/** Drives a `Pacer` with a timer, and starts each call when it may. */
export class InProcessPacer {
  private readonly pacer: Pacer;
  private cancelTimer: (() => void) | undefined;
  private isAsking = false;

  constructor(private readonly performer: Performer) {
    this.pacer = new Pacer(performer.settings, (pending, isPermitted) => {
      if (isPermitted) performer.perform(pending, 'none');
      else this.end(pending, { type: 'halted' });
      this.schedule();
    });
  }

  add(pending: PendingRequest, rate: Rate): void {
    if (pending.stop.halted) return this.end(pending, { type: 'halted' });
    this.pacer.add(pending, rate);
    this.schedule();
  }

  /** If the pause cannot be stored, neither can a permit be had, and the next call reports that. */
  pauseForRetryAfter(pending: PendingRequest, outcome: Outcome | null): void {
    void this.pacer.pauseForRetryAfter(pending, outcome)?.catch(() => undefined);
  }

  private end(pending: PendingRequest, answer: Answer): void {
    this.performer.inOwnContext(() => this.performer.answer(pending, 'none', answer));
  }

  private schedule(): void {
    if (this.isAsking) return;
    const { platform, clock } = this.performer.settings;
    const { askAt } = this.pacer;
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    if (askAt <= clock.now()) void this.ask().catch(this.performer.run.crash);
    else if (askAt !== Infinity) {
      this.cancelTimer = platform.startTimer(clock, askAt - clock.now(), () => this.schedule());
    }
  }

  private async ask(): Promise<void> {
    this.isAsking = true;
    try {
      await this.pacer.askForPermits(this.performer.settings.clock.now());
    } catch (thrown) {
      for (const { pending } of Array.from(this.pacer.waiting())) {
        this.pacer.forget(pending);
        this.end(pending, { type: 'error', error: toFlowError(thrown), effect: 'none' });
      }
    }
    this.isAsking = false;
    this.schedule();
  }
}
