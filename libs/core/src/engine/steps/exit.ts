import type { ExitNode } from '../../language/steps/exit.js';
import { EMPTY } from '../../values/ownership.js';
import type { Task } from '../fiber.js';
import { EXITED, type Frame, type StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

export function* runExit(node: ExitNode, frame: Frame, path: string): Task<StepResult> {
  // A `continueAs` may have been cut short by an error that was then handled.
  if (frame.flow === frame.run.plan.root) frame.run.nextInput = undefined;
  return (yield* noteStep(node, frame, path, () => EMPTY)) ?? EXITED;
}
