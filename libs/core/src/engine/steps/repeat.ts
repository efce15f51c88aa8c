import type { RepeatNode } from '../../language/steps/repeat.js';
import { holds } from '../conditions.js';
import { stepError } from '../evaluation.js';
import type { Task } from '../fiber.js';
import { frameWith, HALTED, type Frame, type StepResult } from '../frame.js';
import { runSteps } from '../sequence.js';

export function* runRepeat(node: RepeatNode, frame: Frame, path: string): Task<StepResult> {
  const { maxIterations, steps } = node;
  for (let round = 0; round < maxIterations; round++) {
    const result = yield* runSteps(steps, frameWith(frame, { prefix: `${path}[${round}]/` }));
    if (result) return result;
    if (!holds(frame, path, node.while)) return undefined;
  }
  if (frame.scope.halted) return HALTED;
  const text = `repeat.while is still true after ${maxIterations} rounds, which is its maxIterations`;
  throw stepError(path, text, 'MAX_ITERATIONS');
}
