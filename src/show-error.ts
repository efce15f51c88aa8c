import { isRecord, messageOf, serialize } from '../libs/core/src/internal.js';

export interface ShownError {
  readonly message: string;
  readonly code?: unknown;
  readonly details?: unknown;
}

/** An error's JSON-safe fields, with the secrets of its run masked. */
export function showError(error: Error): ShownError {
  const shown = serialize(error);
  return { ...(isRecord(shown) ? shown : {}), message: messageOf(shown) };
}

export const showThrown = (thrown: unknown): ShownError =>
  thrown instanceof Error ? showError(thrown) : { message: messageOf(thrown) };
