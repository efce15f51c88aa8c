import type { CatchEntry } from '../language/handlers.js';
import { findMarker, frozenCopy } from '../values/frozen-copy.js';
import { seal } from '../values/ownership.js';
import { shownCopy } from '../values/shown-copy.js';
import type { DataRecord } from '../values/data.js';
import { undoCalls } from './compensation.js';
import type { Task } from './fiber.js';
import { frameWith, HALTED, pathOf, type Failure, type Frame, type StepResult } from './frame.js';
import { clearMarks } from './log.js';
import { runSteps } from './sequence.js';

/** Undoes the calls in the frame's log, which are those of what failed, then runs the entry's steps. */
export function* runHandler(
  entry: CatchEntry,
  frame: Frame,
  path: string,
  failure: Failure,
): Task<StepResult> {
  // When what encloses the step is ending too, that undoes these calls along with its own.
  if (frame.scope.halted) return HALTED;
  clearMarks(frame.log);
  yield* undoCalls(frame, path);

  // Two forks, so that what the steps write stays and the error's names do not.
  const withError = frame.context.fork();
  withError.mergeOwned(describeError(frame, failure));
  const context = withError.fork();
  const result = yield* runSteps(entry.steps, frameWith(frame, { context }));
  frame.context.mergeOwned(context.writes());
  if (result || entry.action !== 'rethrow') return result;
  frame.log.push('unwound');
  return failure;
}

function describeError({ run }: Frame, failure: Failure): DataRecord {
  const { error } = failure;
  // A handler has to read the same after a resume, so it gets only what a store keeps of an error.
  const asStored = (part: unknown) => {
    const value = frozenCopy(shownCopy(part ?? null, run.values, [error]), run.values);
    return findMarker(value) || run.journal.validate(seal({ value })) ? null : value;
  };
  const facts = seal({
    errorKind: error.kind,
    errorCode: asStored(error.code),
    errorMessage: error.message,
    errorDetails: asStored(error.details),
    errorPath: pathOf(failure),
  });
  run.collectSecrets(facts);
  return facts;
}
