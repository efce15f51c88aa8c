import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, unless or until `signal` aborts. */
export async function rest(millis: number, signal: AbortSignal): Promise<void> {
  await sleep(millis, undefined, { signal }).catch(() => {});
}

/** Waits for `work` to settle either way, but no longer than `millis`. */
export async function atMost(millis: number, work: Promise<unknown> | undefined): Promise<void> {
  const done = new AbortController();
  await Promise.race([work?.catch(() => {}), rest(millis, done.signal)]);
  done.abort();
}
