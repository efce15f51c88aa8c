import type { DataRecord, ErrorKind } from '../../../core/src/index.js';
import { ERROR_CLASSES, errorFields, FlowError } from '../../../core/src/internal.js';
import { isError, isRecord, Marker } from '../../../core/src/internal.js';
import { readField, shownCopy, type ValuePolicy } from '../../../core/src/internal.js';
import { fitsIn, type WireWriter } from './wire.js';

export interface WireError {
  readonly name: string;
  readonly message: string;
  readonly stack?: string;
  /** Only a `FlowError` has one. */
  readonly kind?: ErrorKind;
  /** The `kind` of any other error. */
  readonly otherKind?: unknown;
  readonly code?: unknown;
  readonly details?: unknown;
  readonly retryAfterMillis?: number;
  readonly errors?: unknown;
  readonly cause?: { readonly error: WireError } | { readonly value: unknown };
}

const MAX_TEXT = 65_536;
const MAX_CAUSES = 20;

/** Never throws: a failure has to be recorded whatever it carries. */
export function errorToWire(
  error: object,
  writer: WireWriter,
  policy: ValuePolicy,
  maxBytes: number,
  outer: readonly object[] = [],
): WireError {
  const { name, kind, message, code, details, retryAfterMillis, errors, cause } =
    errorFields(error);
  const stack = readField(error, 'stack');
  const chain = [...outer, error];
  const data = (value: unknown) => {
    if (value === undefined) return undefined;
    const kept = shownCopy(value, policy, chain);
    return writer.write(fitsIn(maxBytes, kept, policy) ? kept : new Marker('too large to store'));
  };
  const causeToWire = () =>
    isError(cause) && !chain.includes(cause)
      ? { error: errorToWire(cause, writer, policy, maxBytes, chain) }
      : { value: data(cause) };
  const isOurs = error instanceof FlowError && Object.hasOwn(ERROR_CLASSES, kind as string);
  return {
    name: name as string,
    message: (message as string).slice(0, MAX_TEXT),
    stack: typeof stack === 'string' ? stack.slice(0, MAX_TEXT) : undefined,
    kind: isOurs ? (kind as ErrorKind) : undefined,
    otherKind: isOurs ? undefined : data(kind),
    code: data(code),
    details: data(details),
    retryAfterMillis: retryAfterMillis as number | undefined,
    errors: data(errors),
    cause: cause === undefined || outer.length >= MAX_CAUSES ? undefined : causeToWire(),
  };
}

/** Pino marks whatever has a `message` as it logs an error, and throws if that is frozen. */
function unfrozen(value: unknown, key?: string): unknown {
  if (key === 'errors' && Array.isArray(value)) return value.map((each) => unfrozen(each));
  if (!isRecord(value) || typeof value.message !== 'string') return value;
  return Object.fromEntries(Object.entries(value).map(([at, part]) => [at, unfrozen(part, at)]));
}

export function errorFromWire(wire: WireError, readValue: (wire: unknown) => unknown): Error {
  const { name, message, stack, kind } = wire;
  const code = readValue(wire.code) as string | undefined;
  const details = unfrozen(readValue(wire.details));
  const cause =
    wire.cause &&
    ('error' in wire.cause
      ? errorFromWire(wire.cause.error, readValue)
      : readValue(wire.cause.value));

  const error = kind
    ? new ERROR_CLASSES[kind](message, { code, details, cause })
    : new Error(message, cause === undefined ? undefined : { cause });
  const more: DataRecord = {
    ...(!kind && { kind: readValue(wire.otherKind), code, details }),
    retryAfterMillis: wire.retryAfterMillis,
    errors: unfrozen(readValue(wire.errors), 'errors'),
  };
  for (const [key, value] of Object.entries(more)) {
    if (value !== undefined) Object.assign(error, { [key]: value });
  }
  if (name !== error.name)
    Object.defineProperty(error, 'name', { value: name, configurable: true });
  error.stack = stack;
  return error;
}
