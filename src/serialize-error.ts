import { isRecord, messageOf, serialize } from '../libs/core/src/internal.js';

export interface SerializedError {
  readonly message: string;
  readonly code?: unknown;
  readonly details?: unknown;
}

/** An error's JSON-safe fields, with the secrets of its run masked. */
export function serializeError(error: Error): SerializedError {
  const serialized = serialize(error);
  return { ...(isRecord(serialized) ? serialized : {}), message: messageOf(serialized) };
}

export const serializeThrown = (thrown: unknown): SerializedError =>
  thrown instanceof Error ? serializeError(thrown) : { message: messageOf(thrown) };
