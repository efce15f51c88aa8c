import type { SwitchStep } from '../../language/steps/switch.js';
import type { RepeatStep } from '../../language/steps/repeat.js';
import type { BlockStep } from '../../language/kinds.js';
import { FlowError } from '../../errors.js';
import { undoCalls } from '../compensation.js';
import { evaluateCondition, evaluateValue, stepError, wrongValue } from '../evaluation.js';
import { frameWith, branchLog, HALTED, type StepResult, type Frame } from '../frame.js';
import type { Task } from '../task.js';
import { runForEach, runParallel } from './concurrent.js';
import { noteError } from './notes.js';
import { runSteps } from './sequence.js';
import { runSubFlow } from './sub-flow.js';

/** Runs a block, and applies its `onError` to an error that comes out of it. */
export function* runBlock(step: BlockStep, frame: Frame, path: string): Task<StepResult> {
  const { onError } = step;
  const continues = onError?.action === 'CONTINUE';
  const inside = frameWith(frame, {
    prefix: `${path}/`,
    log: continues ? branchLog(frame.log) : frame.log,
  });

  let ending: StepResult;
  let ownError: FlowError | undefined;
  try {
    ending = yield* runContents(step, inside, path);
  } catch (thrown) {
    if (!(thrown instanceof FlowError)) throw thrown;
    ownError = thrown;
  }

  if (ownError) ending = yield* noteError(step, inside, path, ownError, onError);
  else if (ending === undefined || ending === HALTED) return ending;
  else if (continues && frame.scope.halted) return HALTED;
  else if (onError?.output)
    ending = yield* noteError(step, inside, path, ending.error, onError, ending);
  else if (continues) ending = undefined;
  if (ending) return ending;

  // When what encloses the block is ending too, undoing is left to it, in one sweep.
  if (frame.scope.halted) return HALTED;
  yield* undoCalls(inside, path);
  return undefined;
}

/** A block's own error, such as `items` that is not a list, is thrown. */
function runContents(step: BlockStep, frame: Frame, path: string): Task<StepResult> {
  if ('steps' in step) return runSteps(step.steps, frame);
  if ('switch' in step) return runSwitch(step, frame, path);
  if ('repeat' in step) return runRepeat(step, frame, path);
  if ('parallel' in step) return runParallel(step, frame);
  if ('forEach' in step) return runForEach(step, frame, path);
  return runSubFlow(step, frame, path);
}

function runSwitch(step: SwitchStep, frame: Frame, path: string): Task<StepResult> {
  const { value: written, cases, default: otherwise } = step.switch;
  const value = evaluateValue(frame, { path }, 'switch.value', written);
  const refuse = (accepted: string) =>
    wrongValue(frame, { path }, 'switch.value', written, value, accepted);
  if (typeof value === 'object' && value !== null)
    throw refuse('text, a number, a boolean or null');

  const key = String(value as string);
  const steps = Object.hasOwn(cases, key) ? cases[key] : otherwise;
  if (steps) return runSteps(steps, frame);
  throw refuse(`one of the cases (${Object.keys(cases).join(', ')}) as there is no default`);
}

function* runRepeat(step: RepeatStep, frame: Frame, path: string): Task<StepResult> {
  const { while: condition, maxIterations, steps } = step.repeat;
  for (let round = 0; round < maxIterations; round++) {
    const ending = yield* runSteps(steps, frameWith(frame, { prefix: `${path}[${round}]/` }));
    if (ending) return ending;
    if (!evaluateCondition(frame, { path }, 'repeat.while', condition)) return undefined;
  }
  if (frame.scope.halted) return HALTED;
  const text = `repeat.while is still true after ${maxIterations} rounds, which is its maxIterations`;
  throw stepError({ path }, text, 'MAX_ITERATIONS');
}
