import type { GroupNode } from '../../language/steps/group.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { runSteps } from '../sequence.js';

export function runGroup(node: GroupNode, frame: Frame): Task<StepResult> {
  return runSteps(node.steps, frame);
}
