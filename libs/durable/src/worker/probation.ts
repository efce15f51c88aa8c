import { startTimer } from '../../../platform/src/internal.js';
import { systemClock } from '../../../platform/src/internal.js';
import type { StoredRun } from '../contracts/run-store.js';
import type { Services } from '../services.js';
import type { HeldRun } from './held-run.js';
import { Slots } from './slots.js';

const CRASHES_TO_SUSPECT = 2;
const STRIKES_TO_PARK = 2;

export const isSuspect = (run: StoredRun): boolean => run.crashes >= CRASHES_TO_SUSPECT;
export const isConvicted = (run: StoredRun): boolean => run.strikes >= STRIKES_TO_PARK;

/**
 * Finds the run that takes workers down among the runs that were lost with it. Suspects repeat
 * their cut-off calls one at a time, each with a strike written against it first. A run that
 * survives loses its strikes, so only one that is in the seat when workers die collects them.
 */
export class Probation {
  private readonly seat = new Slots(1);

  constructor(
    private readonly services: Services,
    private readonly admissions: Slots,
    private readonly leaseMillis: number,
  ) {}

  /** Waits for the seat, and gives the function that leaves it. */
  async enter(held: HeldRun): Promise<() => void> {
    const { store, settings } = this.services;
    const { strikes, crashes } = held.row;
    if (!(await this.seat.take(strikes > 0))) return () => undefined;

    // The deciding strike is given with no new run let in that could be the real cause.
    this.admissions.pause(strikes + 1 >= STRIKES_TO_PARK);
    let seated = true;
    let cancelTimer = (): void => undefined;
    const leave = () => {
      if (!seated) return;
      seated = false;
      cancelTimer();
      this.admissions.pause(false);
      this.seat.give();
    };
    try {
      await held.persist(() => store.setStrikes(held.lease, strikes + 1));
    } catch (error) {
      leave();
      throw error;
    }
    // A call that is merely slow must not keep the seat. One that kills slowly gets longer each time.
    const turnMillis = this.leaseMillis * 2 ** (crashes - CRASHES_TO_SUSPECT);
    cancelTimer = startTimer(systemClock, turnMillis, () => {
      void store.setStrikes(held.lease, strikes).catch(settings.onError).then(leave);
    });
    return leave;
  }

  close(): void {
    this.seat.close();
  }
}
