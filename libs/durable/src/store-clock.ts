import { setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from '../../core/src/index.js';
import { ShiftedClock, systemClock } from '../../platform/src/internal.js';
import type { RunStore } from './contracts/run-store.js';

/** A smaller difference is left alone, so that on a machine with a good clock nothing changes. */
const TOLERANCE_MILLIS = 50;
/** A test's clock that is further off than this has been set so on purpose. */
const MAX_CUSTOM_SKEW_MILLIS = 3_600_000;
const TICK_MILLIS = 5;

/**
 * The engine's clock, shifted to agree with the database's. The processes that share a store then
 * agree on when a signal was sent and when a run is due. A clock that stands still, as a test's
 * manual one does, is never shifted.
 */
export class StoreClock extends ShiftedClock {
  constructor(
    base: Clock,
    private readonly store: RunStore,
  ) {
    super(base);
  }

  /** Any other clock may be a test's that jumps ahead later, so it is compared only at the start. */
  get followsMachine(): boolean {
    return this.base === systemClock && String(Date.now).includes('[native code]');
  }

  async synchronize(): Promise<void> {
    const before = this.base.now();
    const stored = await this.store.now();
    const after = this.base.now();
    // The database read its clock at some time between the two.
    const [least, most] = [stored - after, stored - before];
    if (this.shift >= least - TOLERANCE_MILLIS && this.shift <= most + TOLERANCE_MILLIS) return;
    const shift = Math.round((least + most) / 2);
    if (!this.followsMachine) {
      if (Math.abs(shift) > MAX_CUSTOM_SKEW_MILLIS) return;
      await sleep(TICK_MILLIS);
      if (this.base.now() === after) return;
    }
    this.shift = shift;
  }
}
