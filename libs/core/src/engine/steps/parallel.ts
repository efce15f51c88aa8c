import type { ParallelNode } from '../../language/steps/parallel.js';
import { runBranches } from '../branches.js';
import type { ExecutionContext } from '../context.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { runSteps } from '../sequence.js';

export function* runParallel({ branches }: ParallelNode, frame: Frame): Task<StepResult> {
  const contexts: ExecutionContext[] = [];
  const result = yield* runBranches(frame, branches.length, Infinity, (index, branch) => {
    contexts[index] = branch.context;
    return runSteps([branches[index]!], branch);
  });
  // In written order, so that the later branch wins a key whichever of them ended first.
  if (!result) for (const context of contexts) frame.context.merge(context.writes());
  return result;
}
