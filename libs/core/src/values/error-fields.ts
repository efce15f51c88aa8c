import { tagOf, type DataRecord } from './data.js';

export const UNREADABLE = '[unreadable]';

/** True for an error of any realm. */
export function isError(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  try {
    return value instanceof Error || tagOf(value) === 'Error';
  } catch {
    // A revoked proxy throws at any question.
    return false;
  }
}

/** Reads a field that may be a getter which throws. */
export function readField(object: object, key: string | symbol): unknown {
  try {
    return Reflect.get(object, key);
  } catch {
    return UNREADABLE;
  }
}

/** Nest's `HttpException` gives its body through the first, and `RpcException` through the second. */
const BODY_GETTERS = ['getResponse', 'getError'];

function bodyOf(error: object): unknown {
  try {
    const getter = BODY_GETTERS.map((key) => readField(error, key)).find(
      (each) => typeof each === 'function',
    );
    return getter?.call(error);
  } catch {
    return UNREADABLE;
  }
}

const textOr = (value: unknown, fallback: string) => (typeof value === 'string' ? value : fallback);

/** A value that is no duration, such as the `NaN` of a missing header, asks for no wait. */
export function retryAfterOf(error: object): number | undefined {
  const millis = readField(error, 'kind') === 'system' && readField(error, 'retryAfterMillis');
  const isDuration = typeof millis === 'number' && millis >= 0 && millis <= Number.MAX_SAFE_INTEGER;
  return isDuration ? millis : undefined;
}

/**
 * The fields by which every error is shown and stored, wherever it is held. Its other fields and
 * its `toJSON()` are left out, because an HTTP client's error keeps the whole request there.
 * Never throws.
 */
export function errorFields(error: object): DataRecord {
  const given = readField(error, 'message');
  const message = textOr(given, '');
  const details = readField(error, 'details');
  const reason = details === undefined ? (bodyOf(error) ?? given) : undefined;
  const fields = Object.entries({
    name: textOr(readField(error, 'name'), 'Error'),
    kind: readField(error, 'kind'),
    message,
    code: readField(error, 'code'),
    // A body, or a message that is not text, stands in for missing details.
    details: reason === undefined || reason === message ? details : reason,
    retryAfterMillis: retryAfterOf(error),
    errors: readField(error, 'errors'),
    cause: readField(error, 'cause'),
  });
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}
