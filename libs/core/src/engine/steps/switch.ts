import type { SwitchNode } from '../../language/steps/switch.js';
import { evaluateValue, wrongValue } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { runSteps } from '../sequence.js';

export function runSwitch(node: SwitchNode, frame: Frame, path: string): Task<StepResult> {
  const value = evaluateValue(frame, path, node.value);
  if (typeof value === 'object' && value !== null) {
    throw wrongValue(frame, path, node.value, value, 'text, a number, a boolean or null');
  }
  const steps = node.cases.get(String(value as string)) ?? node.default;
  if (steps) return runSteps(steps, frame);
  const accepted = `one of the cases (${[...node.cases.keys()].join(', ')}) as there is no default`;
  throw wrongValue(frame, path, node.value, value, accepted);
}
