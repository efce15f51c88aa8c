import type { SetNode } from '../../language/steps/set.js';
import { EMPTY } from '../../values/ownership.js';
import { evaluateInput, stepError } from '../evaluation.js';
import type { Task } from '../fiber.js';
import type { Frame, StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

export function runSet(node: SetNode, frame: Frame, path: string): Task<StepResult> {
  return noteStep(node, frame, path, () => {
    const changes = node.changes ? evaluateInput(frame, path, node.changes) : EMPTY;
    const problem = frame.run.journal.validate(changes);
    if (problem) throw stepError(path, `set ${problem}`, 'NOT_STORABLE');
    return changes;
  });
}
