import type { FlowError } from '../errors.js';
import type { StepNode } from '../language/kinds.js';
import { toFlowError } from '../run-errors.js';
import { applyOnError } from './block.js';
import { runHandler } from './catch.js';
import { catcherIn, matchingEntry } from './catcher.js';
import { holds } from './conditions.js';
import type { Task } from './fiber.js';
import { runFinally } from './finally.js';
import { frameWith, HALTED, isFailure } from './frame.js';
import type { Failure, Frame, StepResult } from './frame.js';
import { branchLog } from './log.js';
import { noteError, noteSkip } from './notes.js';
import { withNumbers } from './numbers.js';
import { parkIfCaught } from './park.js';
import { bodyOf } from './sequence.js';

/**
 * Runs a step with the keys that any kind may have: its conditions, `catch` and `finally`. `onEnd`
 * is called once it has succeeded or failed, which is before its `finally`.
 */
export function* runStep(
  written: StepNode,
  outer: Frame,
  path: string,
  onEnd?: () => void,
): Task<StepResult> {
  let node = written;
  let startError: FlowError | undefined;
  let isSkipped = false;
  try {
    const { when, unless } = node;
    isSkipped = (!!when && !holds(outer, path, when)) || (!!unless && holds(outer, path, unless));
    if (!isSkipped) node = withNumbers(node, outer, path);
  } catch (thrown) {
    startError = toFlowError(thrown);
  }
  if (isSkipped) return yield* noteSkip(node, outer, path);

  // A step with handlers has to know which calls are its own to undo.
  const frame =
    (node.catch ?? node.finally) ? frameWith(outer, { log: branchLog(outer.log) }) : outer;
  const inside = node.catch
    ? frameWith(frame, { catcher: catcherIn(frame, path, node.catch, node.onError) })
    : frame;
  let result = startError
    ? yield* noteError(node, inside, path, startError)
    : ((yield bodyOf(node, inside, path)) as StepResult);
  if (isFailure(result)) result = yield* applyCatch(node, frame, inside, path, result);
  if (result !== HALTED) onEnd?.();
  return node.finally && !startError
    ? yield* runFinally(node.finally, frame, path, result)
    : result;
}

function* applyCatch(
  node: StepNode,
  frame: Frame,
  inside: Frame,
  path: string,
  failure: Failure,
): Task<StepResult> {
  yield* parkIfCaught(inside, failure);
  const entry = matchingEntry(node.catch, failure.error);
  if (!entry || entry.action === 'park') return failure;

  // What comes out of the handler is past the step's `catch`, and has yet to meet its `onError`.
  const after = frameWith(frame, { catcher: catcherIn(frame, path, undefined, node.onError) });
  let result = yield* runHandler(entry, after, path, failure);
  const attemptsSoFar = failure.step?.path === path ? failure.step.attempt : 0;
  if (isFailure(result)) result = yield* applyOnError(node, after, path, result, attemptsSoFar + 1);
  if (isFailure(result)) yield* parkIfCaught(frame, result);
  return result;
}
