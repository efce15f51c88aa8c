import { frozenCopy, Marker, tagOf, type ValuePolicy } from '../../../core/src/internal.js';
import type { DataRecord, ErrorKind } from '../../../core/src/index.js';
import { ERROR_CLASSES, FlowError, messageOf } from '../../../core/src/internal.js';
import { fitsIn, fromWire, toWire } from './wire.js';

export interface WireError {
  readonly name: string;
  readonly message: string;
  readonly stack?: string;
  /** Only a `FlowError` has one. */
  readonly kind?: ErrorKind;
  readonly code?: unknown;
  readonly details?: unknown;
  readonly cause?: { readonly error: WireError } | { readonly value: unknown };
}

const MAX_TEXT = 65_536;
const MAX_CAUSES = 20;

/** Never throws: a failure has to be recorded whatever it carries. */
export function errorToWire(
  error: object,
  policy: ValuePolicy,
  maxBytes: number,
  depth = 0,
): WireError {
  const { name, stack, code, details, cause } = error as DataRecord;
  const data = (value: unknown) => {
    if (value === undefined) return undefined;
    const copy = frozenCopy(value, policy);
    return toWire(fitsIn(maxBytes, copy, policy) ? copy : new Marker('too large to store'), policy);
  };
  const causeToWire = () =>
    typeof cause === 'object' &&
    cause !== null &&
    (cause instanceof Error || tagOf(cause) === 'Error')
      ? { error: errorToWire(cause, policy, maxBytes, depth + 1) }
      : { value: data(cause) };
  return {
    name: typeof name === 'string' ? name : 'Error',
    message: messageOf(error).slice(0, MAX_TEXT),
    stack: typeof stack === 'string' ? stack.slice(0, MAX_TEXT) : undefined,
    kind: error instanceof FlowError ? error.kind : undefined,
    code: data(code),
    details: data(details),
    cause: cause === undefined || depth >= MAX_CAUSES ? undefined : causeToWire(),
  };
}

export function errorFromWire(wire: WireError, policy: ValuePolicy): Error {
  const { name, message, stack, kind } = wire;
  const code = fromWire(wire.code, policy) as string | undefined;
  const details = fromWire(wire.details, policy);
  const cause =
    wire.cause &&
    ('error' in wire.cause
      ? errorFromWire(wire.cause.error, policy)
      : fromWire(wire.cause.value, policy));

  const error = kind
    ? new ERROR_CLASSES[kind](message, { code, details, cause })
    : new Error(message, cause === undefined ? undefined : { cause });
  if (!kind && code !== undefined) Object.assign(error, { code });
  if (!kind && details !== undefined) Object.assign(error, { details });
  if (name !== error.name)
    Object.defineProperty(error, 'name', { value: name, configurable: true });
  error.stack = stack;
  return error;
}
