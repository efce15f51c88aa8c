import type { SubFlowNode } from '../../language/steps/sub-flow.js';
import { ExecutionContext } from '../context.js';
import { evaluateInput, evaluateOutput } from '../evaluation.js';
import { start, type Suspension, type Task } from '../fiber.js';
import { runFinally } from '../finally.js';
import { evaluateFlowOutput, runFlowSteps } from '../flow-body.js';
import { frameWith, hasSucceeded, isFailure, type Frame, type StepResult } from '../frame.js';
import { branchLog } from '../log.js';
import { parkIfCaught } from '../park.js';

export function* runSubFlow(node: SubFlowNode, frame: Frame, path: string): Task<StepResult> {
  // The planner lets no run start while a sub-flow is missing.
  const flow = node.target()!;
  const input = evaluateInput(frame, path, node.input);
  flow.checkInput?.(input, frame.run.plan.createMask);

  const { scope, close } = frame.scope.open();
  // A flow with handlers has to know which calls are its own to undo.
  const log = (flow.catch ?? flow.finally) && branchLog(frame.log);
  const inside = frameWith(frame, { flow, scope, log, context: new ExecutionContext(input) });
  let result: StepResult;
  try {
    let parked: Suspension | undefined;
    result = (yield runFlowSteps(inside, path, (timedOut) => {
      // A parked run starts no work, which keeps the steps that are aborted here from unwinding.
      parked = start(parkIfCaught(frame, timedOut), frame.run.crash);
      scope.abort(timedOut.error);
    })) as StepResult;
    if (parked) yield parked;
    if (flow.finally) {
      if (isFailure(result)) yield* parkIfCaught(frame, result);
      result = yield* runFinally(flow.finally, inside, path, result);
    }
  } finally {
    close();
  }
  if (!hasSucceeded(result)) return result;

  const output = evaluateFlowOutput(inside, path);
  if (node.output) frame.context.merge(evaluateOutput(frame, path, node.output, output));
  return undefined;
}
