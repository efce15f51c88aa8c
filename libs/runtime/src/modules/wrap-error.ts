import { SystemException, type ErrorKind } from '../../../core/src/index.js';
import { errorFields, isError } from '../../../core/src/internal.js';
import {
  describeRunValue,
  ERROR_CLASSES,
  FlowError,
  messageOf,
} from '../../../core/src/internal.js';

/**
 * Says what an error that is not one of ours means: a kind, or the exception to record in its
 * place. `undefined` leaves it a `SystemException`. It must answer synchronously.
 */
export type ErrorClassifier = (error: unknown) => ErrorKind | FlowError | undefined;

const WRITE_TO_FROZEN =
  /^Cannot (assign to read only|(add|define) property .* not extensible|(delete|redefine) property)/;

const MAX_REASONS = 5;

function listReasons(errors: readonly unknown[]): string {
  const listed = errors.slice(0, MAX_REASONS).map(messageOf).join('; ');
  return errors.length > MAX_REASONS
    ? `${listed}; and ${errors.length - MAX_REASONS} more`
    : listed;
}

function explain(error: unknown): string {
  const message = messageOf(error);
  if (!isError(error)) return message;
  const fields = errorFields(error);
  // Node gives such an error, with no message, when every address of a host refuses to connect.
  if (fields.message === '' && Array.isArray(fields.errors) && fields.errors.length > 0) {
    return `${message}: ${listReasons(fields.errors)}`;
  }
  if (fields.name !== 'TypeError') return message;
  if (!WRITE_TO_FROZEN.test(message)) return message;
  return (
    `${message}. A step's input is frozen, so that the trace stays true. ` +
    'Change a copy instead ({ ...input }, [...list] or structuredClone) and return the new values.'
  );
}

function classify(error: unknown, classifier: ErrorClassifier | undefined): FlowError {
  const answer = classifier?.(error) ?? 'system';
  if (answer instanceof FlowError) return answer;
  if (typeof answer === 'string' && Object.hasOwn(ERROR_CLASSES, answer)) {
    return new ERROR_CLASSES[answer](explain(error), { cause: error });
  }
  // An async classifier's rejection would otherwise be unhandled.
  Promise.resolve(answer).catch(() => {});
  throw new TypeError(
    'it must give "business", "system", "stepExecution", one of the three exceptions or ' +
      `undefined, but gave ${describeRunValue(answer)}`,
  );
}

/** Our own errors pass as they are; a foreign one is kept as the `cause`. */
export function wrapError(error: unknown, classifier: ErrorClassifier | undefined): FlowError {
  if (error instanceof FlowError) return error;
  try {
    return classify(error, classifier);
  } catch (failure) {
    const message = `${explain(error)} (classifyError failed too: ${messageOf(failure)})`;
    return new SystemException(message, { cause: error });
  }
}
