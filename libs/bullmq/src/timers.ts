import { setTimeout } from 'node:timers/promises';

export const RETRY_MILLIS = 500;

/** Resolves early, rather than rejecting, when `signal` aborts. */
export async function sleep(millis: number, signal: AbortSignal): Promise<void> {
  await setTimeout(millis, undefined, { signal }).catch(() => {});
}

/** Waits for `work` to settle either way, but no longer than `millis`. */
export async function waitAtMost(
  millis: number,
  work: Promise<unknown> | undefined,
): Promise<void> {
  const done = new AbortController();
  await Promise.race([work?.catch(() => {}), sleep(millis, done.signal)]);
  done.abort();
}
