import { FlowError } from '../errors.js';
import type { StepNode } from '../language/kinds.js';
import { undoCalls } from './compensation.js';
import { Fiber, type Task } from './fiber.js';
import { branchLog, frameWith, HALTED, type Frame, type StepResult } from './frame.js';
import { noteError } from './notes.js';

/** Runs what a block holds. It throws an error of the block's own, such as `items` that is no list. */
type RunContents<Node> = (node: Node, inside: Frame, path: string) => Task<StepResult>;

/** Runs a block, and applies its `onError` to an error that comes out of it. */
export function block<Node extends StepNode>(
  node: Node,
  frame: Frame,
  path: string,
  runContents: RunContents<Node>,
): Fiber {
  return new Fiber(runBlock(node, frame, path, runContents), frame.run.crash);
}

function* runBlock<Node extends StepNode>(
  node: Node,
  frame: Frame,
  path: string,
  runContents: RunContents<Node>,
): Task<StepResult> {
  const { onError } = node;
  const continues = onError?.action === 'CONTINUE';
  // A block that the flow can go on after has to know which calls are its own to undo.
  const log = continues ? branchLog(frame.log) : frame.log;
  const inside = frameWith(frame, { prefix: `${path}/`, log });

  let result: StepResult;
  let ownError: FlowError | undefined;
  try {
    result = yield* runContents(node, inside, path);
  } catch (thrown) {
    if (!(thrown instanceof FlowError)) throw thrown;
    ownError = thrown;
  }

  if (ownError) result = yield* noteError(node, inside, path, ownError);
  else if (result === undefined || result === HALTED) return result;
  else if (continues && frame.scope.halted) return HALTED;
  else if (onError?.output) result = yield* noteError(node, inside, path, result.error, result);
  else if (continues) result = undefined;
  if (result) return result;

  // When what encloses the block is ending too, that undoes these calls along with its own.
  if (frame.scope.halted) return HALTED;
  yield* undoCalls(inside, path);
  return undefined;
}
