import { startTimer } from '../../../platform/src/internal.js';
import type { Clock } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import type { HealthProbe } from '../../../runtime/src/index.js';
import { maskCredentials } from '../../../runtime/src/internal.js';

/** A type rather than an interface, so that it fits Terminus's `HealthIndicatorResult`. */
export type ProbeResult = {
  readonly status: 'up' | 'down';
  readonly durationMillis: number;
  readonly message?: string;
};

/** Never rejects. */
export async function runProbe(
  probe: HealthProbe,
  timeoutMillis: number,
  clock: Clock,
): Promise<ProbeResult> {
  const controller = new AbortController();
  const start = clock.now();
  let cancelTimer: (() => void) | undefined;
  const timeout = new Promise<never>((_, reject) => {
    cancelTimer = startTimer(clock, timeoutMillis, () => {
      const error = new Error(`The probe did not answer within ${timeoutMillis} ms`);
      reject(error);
      controller.abort(error);
    });
  });
  try {
    if ((await Promise.race([probe(controller.signal), timeout])) === false) {
      throw new Error('The probe answered false');
    }
    return { status: 'up', durationMillis: clock.now() - start };
  } catch (error) {
    return {
      status: 'down',
      durationMillis: clock.now() - start,
      message: maskCredentials(messageOf(error)),
    };
  } finally {
    cancelTimer?.();
  }
}
