import { brand, ERROR_CLASSES, FlowError, messageOf, StepExecutionException } from './errors.js';
import { hideFromEnumeration } from './secrets/enumeration.js';
import type { FlowResult } from './trace/result.js';
import { errorFields, readField, retryAfterOf, UNREADABLE } from './values/error-fields.js';
import { serialize, SERIALIZE, type Serializer } from './values/serialize.js';

abstract class RunEndedException extends StepExecutionException {
  declare readonly cause: FlowError;
  /** The run up to its end, with the whole trace. */
  declare readonly result: FlowResult;

  constructor(message: string, cause: FlowError, result: FlowResult) {
    super(message, { code: cause.code, cause });
    // Not enumerable, so that a logger that prints the error does not print a whole run.
    Object.defineProperty(this, 'result', { value: result });
    // A redacted cause has a code of its own unless that code holds a secret.
    if (!(SERIALIZE in cause) || cause.code === undefined || Object.hasOwn(cause, 'code')) return;
    hideFromEnumeration(this, ['code']);
    const { code } = serialize(cause) as FlowError;
    const value = (serializer: Serializer) => ({
      ...serializer.serializeError(this, undefined),
      code,
    });
    Object.defineProperty(this, SERIALIZE, { value });
  }
}

/** A run failed. `cause` is the error that ended it. */
export class FlowFailedException extends RunEndedException {}
brand(FlowFailedException, 'FlowFailedException');

/** A run was cancelled, and what it had done was undone. */
export class FlowCancelledException extends RunEndedException {}
brand(FlowCancelledException, 'FlowCancelledException');

/** What an attempt records for a throw. A failed inner flow counts as the kind of its cause. */
export function toFlowError(thrown: unknown): FlowError {
  if (thrown instanceof FlowFailedException) {
    const { kind, message } = thrown.cause;
    // The inner run's secrets are unknown to the outer one, so it gets these masked.
    const { code, details } =
      SERIALIZE in thrown.cause ? (serialize(thrown.cause) as FlowError) : thrown.cause;
    const options = { code, details, cause: thrown, retryAfterMillis: retryAfterOf(thrown.cause) };
    return new ERROR_CLASSES[kind](message, options);
  }
  if (thrown instanceof FlowError) return isReadable(thrown) ? thrown : readableCopy(thrown);
  return new StepExecutionException(messageOf(thrown), { cause: thrown });
}

/** The engine, listeners and filters read these without a guard. */
const isReadable = (error: FlowError): boolean =>
  ['name', 'kind', 'message', 'code', 'details', 'cause'].every(
    (key) => readField(error, key) !== UNREADABLE,
  );

function readableCopy(error: FlowError): FlowError {
  const { kind, message, code, details, cause } = errorFields(error) as Partial<FlowError>;
  const type = Object.hasOwn(ERROR_CLASSES, kind!) ? ERROR_CLASSES[kind!] : ERROR_CLASSES.system;
  return new type(message!, { code, details, cause });
}
