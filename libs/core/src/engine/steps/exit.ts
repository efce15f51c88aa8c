import type { ExitNode } from '../../language/steps/exit.js';
import { EMPTY } from '../../values/ownership.js';
import type { Task } from '../fiber.js';
import { EXITED, type Frame, type StepResult } from '../frame.js';
import { noteStep } from '../notes.js';

export function* runExit(node: ExitNode, frame: Frame, path: string): Task<StepResult> {
  return (yield* noteStep(node, frame, path, () => EMPTY)) ?? EXITED;
}
