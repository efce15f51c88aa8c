import type { SubFlowNode } from '../../language/steps/sub-flow.js';
import { ExecutionContext } from '../context.js';
import { evaluateInput, evaluateOutput } from '../evaluation.js';
import type { Task } from '../fiber.js';
import { evaluateFlowOutput, runFlowSteps } from '../flow-body.js';
import { frameWith, type Frame, type StepResult } from '../frame.js';

export function* runSubFlow(node: SubFlowNode, frame: Frame, path: string): Task<StepResult> {
  // The planner lets no run start while a sub-flow is missing.
  const flow = node.target()!;
  const input = evaluateInput(frame, path, node.input);
  flow.checkInput?.(input, frame.run.plan.createMask);

  const { scope, close } = frame.scope.open();
  const inside = frameWith(frame, { flow, scope, context: new ExecutionContext(input) });
  const result = (yield runFlowSteps(inside, path, scope)) as StepResult;
  close();
  if (result) return result;

  const output = evaluateFlowOutput(inside, path);
  if (node.output) frame.context.merge(evaluateOutput(frame, path, node.output, output));
  return undefined;
}
