export const trueNow = Date.now;

/** As on a machine whose clock is wrong. */
export function skewClock(millis: number): void {
  // A bound function looks built in, so the engine does not take it for a test's fake clock.
  Date.now = (() => trueNow() + millis).bind(undefined);
}
