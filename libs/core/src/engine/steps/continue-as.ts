import type { ContinueAsNode } from '../../language/steps/continue-as.js';
import { StepTraceEntry, type Outcome } from '../../trace/entry.js';
import { EMPTY } from '../../values/ownership.js';
import { evaluateInput, stepError } from '../evaluation.js';
import type { Task } from '../fiber.js';
import { EXITED, type Frame, type StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

/** It leaves the flow as `exit` does. Whoever runs the flow then begins the next generation. */
export function* runContinueAs(node: ContinueAsNode, frame: Frame, path: string): Task<StepResult> {
  const evaluate = (outcome: Outcome) => {
    const input = evaluateInput(frame, path, node.input);
    const problem = frame.run.journal.validate(input);
    if (problem) throw stepError(path, `its input ${problem}`, 'NOT_STORABLE');
    outcome.evaluatedInput = input;
    return EMPTY;
  };
  const result = yield* noteStep(node, frame, path, evaluate);
  const entry = frame.log.findLast((item) => item instanceof StepTraceEntry);
  // With `onError: CONTINUE`, an input that cannot be made lets this generation go on.
  if (result !== undefined || entry!.error) return result;
  frame.run.nextInput = entry!.evaluatedInput!;
  return EXITED;
}
