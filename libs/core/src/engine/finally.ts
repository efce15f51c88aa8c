import type { StepNode } from '../language/kinds.js';
import { nameOf, segmentsOf } from '../language/paths.js';
import { undoCalls, undosIn } from './compensation.js';
import type { Task } from './fiber.js';
import { frameWith, HALTED, hasSucceeded, isFailure, pathOf } from './frame.js';
import type { Failure, Frame, StepResult } from './frame.js';
import { branchLog, clearMarks } from './log.js';
import { CancellationScope } from './scope.js';
import { runSteps } from './sequence.js';

// The steps of a `finally` get a scope of their own, so that nothing can stop them.

/**
 * Runs a `finally` after what ended with `result`, whose calls are in the frame's log. Gives how the
 * two ended together.
 */
export function* runFinally(
  steps: readonly StepNode[],
  frame: Frame,
  path: string,
  result: StepResult,
): Task<StepResult> {
  // A call that returned after its scope was aborted is going to be undone, which has to come first.
  if (hasSucceeded(result) && !frame.scope.abortedBy) {
    return (yield* finallyAfterSuccess(steps, frame)) ?? result;
  }
  yield* undoCalls(frame, path);
  yield* finallyAfterBadEnd(steps, frame);
  return isFailure(result) ? result : HALTED;
}

/** Its error fails the step, unless the run has another reason to end by then. */
export function* finallyAfterSuccess(steps: readonly StepNode[], frame: Frame): Task<StepResult> {
  const result = yield* runSteps(steps, frameWith(frame, { scope: freshScope(frame) }));
  if (!isFailure(result) || !frame.scope.halted) return result;
  listError(frame, result);
  return HALTED;
}

/** No enclosing `catch` gets its error, and like a compensation it is not itself undone. */
export function* finallyAfterBadEnd(steps: readonly StepNode[], frame: Frame): Task<void> {
  const log = branchLog(frame.log);
  const inside = { ...frame, log, scope: freshScope(frame), catcher: undefined };
  const result = yield* runSteps(steps, inside);
  if (isFailure(result)) listError(frame, result);
  for (const undo of undosIn(log)) undo.isPending = false;
  clearMarks(log);
  frame.log.push('unwound');
}

const freshScope = ({ scope }: Frame) => new CancellationScope(scope.rank);

function listError({ run }: Frame, failure: Failure): void {
  const path = pathOf(failure);
  const stepName = failure.step?.stepName ?? nameOf(segmentsOf(path).at(-1)!);
  (run.finallyErrors ??= []).push({ stepName, path, error: failure.error });
}
