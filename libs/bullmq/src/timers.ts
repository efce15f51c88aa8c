import { setTimeout } from 'node:timers/promises';

export const RETRY_MILLIS = 500;

/** Resolves early, rather than rejecting, when `signal` aborts. */
export async function sleep(millis: number, signal: AbortSignal): Promise<void> {
  await setTimeout(millis, undefined, { signal }).catch(() => {});
}
