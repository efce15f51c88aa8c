import type { CallStep } from '../../language/steps/call.js';
import type { BlockStep, LeafStep, StepDefinition } from '../../language/kinds.js';
import { segmentOf } from '../../language/paths.js';
import { isLeaf } from '../../language/walk.js';
import { toFlowError } from '../../run-errors.js';
import { runAttempts } from '../attempt-loop.js';
import { registerUndo } from '../compensation.js';
import { evaluateCondition } from '../evaluation.js';
import { HALTED, type StepResult, type Frame } from '../frame.js';
import type { Leaf } from '../leaf.js';
import type { Task } from '../task.js';
import { runBlock } from './block.js';
import { CallLeaf } from './call.js';
import { noteError, noteSkip } from './notes.js';
import { SignalLeaf, SleepLeaf } from './wait.js';

/** Runs steps one after another, until one of them does not let the next start. */
export function* runSteps(steps: readonly StepDefinition[], frame: Frame): Task<StepResult> {
  for (let index = 0; index < steps.length; index++) {
    const step = steps[index]!;
    const turn = frame.run.journal.pace();
    if (turn) yield turn;
    if (frame.scope.halted) return HALTED;

    const path = frame.prefix + segmentOf(step.name);
    const guarded = step.when !== undefined || step.unless !== undefined;
    const ending = yield* (
      (guarded ? checkGuard(step, frame, path) : undefined) ?? startStep(step, frame, path)
    );
    if (ending) return ending;
  }
  return undefined;
}

/** What to do in place of a step whose `when` or `unless` does not let it run. */
function checkGuard(
  step: StepDefinition,
  frame: Frame,
  path: string,
): Task<StepResult> | undefined {
  const holds = (key: 'when' | 'unless') => evaluateCondition(frame, { path }, key, step[key]);
  try {
    const runs =
      (step.when === undefined || holds('when')) && (step.unless === undefined || !holds('unless'));
    return runs ? undefined : noteSkip(step, frame, path);
  } catch (thrown) {
    const onError = step.onError ?? (isLeaf(step) ? frame.flow.definition.onError : undefined);
    return noteError(step, frame, path, toFlowError(thrown), onError);
  }
}

function startStep(step: StepDefinition, frame: Frame, path: string): Task<StepResult> {
  if (!isLeaf(step)) return runBlock(step satisfies BlockStep, frame, path);
  const leaf = createLeaf(step, frame, path);
  return 'compensate' in step ? runUndoable(leaf, step) : runAttempts(leaf);
}

function createLeaf(step: LeafStep, frame: Frame, path: string): Leaf {
  if ('module' in step) return new CallLeaf(frame, step.name, path, step);
  return 'sleep' in step ? new SleepLeaf(frame, path, step) : new SignalLeaf(frame, path, step);
}

function* runUndoable(leaf: Leaf, { compensate }: CallStep): Task<StepResult> {
  const ending = yield* runAttempts(leaf);
  if (compensate) registerUndo(leaf, compensate);
  return ending;
}
