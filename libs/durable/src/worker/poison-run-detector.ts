import { startTimer } from '../../../platform/src/internal.js';
import { systemClock } from '../../../platform/src/internal.js';
import type { StoredRun } from '../contracts/run-store.js';
import type { Services } from '../services.js';
import type { LeasedRun } from './leased-run.js';
import { Semaphore } from './semaphore.js';

const CRASHES_TO_SUSPECT = 2;
const STRIKES_TO_PARK = 2;

export const isSuspect = (run: StoredRun): boolean => run.crashes >= CRASHES_TO_SUSPECT;
export const isPoisoned = (run: StoredRun): boolean => run.isolatedCrashes >= STRIKES_TO_PARK;

/**
 * Finds the run that takes workers down among the runs that were lost with it. Suspects repeat
 * their cut-off calls one at a time, each with a strike written against it first. A run that
 * survives loses its strikes, so only one that is in the seat when workers die collects them.
 */
export class PoisonRunDetector {
  private readonly seat = new Semaphore(1);

  constructor(
    private readonly services: Services,
    private readonly admissions: Semaphore,
    private readonly leaseMillis: number,
  ) {}

  /** Waits for the seat, and gives the function that leaves it. */
  async isolate(leased: LeasedRun): Promise<() => void> {
    const { store, settings } = this.services;
    const { isolatedCrashes, crashes } = leased.row;
    if (!(await this.seat.acquire(isolatedCrashes > 0))) return () => undefined;

    // The deciding strike is given with no new run let in that could be the real cause.
    this.admissions.setPaused(isolatedCrashes + 1 >= STRIKES_TO_PARK);
    let seated = true;
    let cancelTimer = (): void => undefined;
    const leave = () => {
      if (!seated) return;
      seated = false;
      cancelTimer();
      this.admissions.setPaused(false);
      this.seat.release();
    };
    try {
      await leased.withRetry(() => store.setIsolatedCrashes(leased.lease, isolatedCrashes + 1));
    } catch (error) {
      leave();
      throw error;
    }
    // A call that is merely slow must not keep the seat. One that kills slowly gets longer each time.
    const turnMillis = this.leaseMillis * 2 ** (crashes - CRASHES_TO_SUSPECT);
    cancelTimer = startTimer(systemClock, turnMillis, () => {
      void store
        .setIsolatedCrashes(leased.lease, isolatedCrashes)
        .catch(settings.onError)
        .then(leave);
    });
    return leave;
  }

  close(): void {
    this.seat.close();
  }
}
