import type { SubFlowStep } from '../../language/steps/sub-flow.js';
import { StepExecutionException, type FlowError } from '../../errors.js';
import { isEmpty, type DataRecord } from '../../values/data.js';
import { EMPTY } from '../../values/ownership.js';
import { ExecutionContext } from '../context.js';
import { evaluateInput, evaluateOutput } from '../evaluation.js';
import { frameWith, HALTED, type StepResult, type Frame } from '../frame.js';
import type { EffectId } from '../journal.js';
import type { Task } from '../task.js';
import { runSteps } from './sequence.js';

export function* runSubFlow(step: SubFlowStep, frame: Frame, path: string): Task<StepResult> {
  const site = { path };
  const flow = frame.run.plan.subFlows.get(step.flow)!;
  const input = evaluateInput(frame, site, 'input', step.input ?? EMPTY);
  flow.checkInput?.(input);

  const { scope, close } = frame.scope.open();
  const inside = frameWith(frame, { flow, scope, context: new ExecutionContext(input) });
  const ending = yield* runWithDeadline(inside, path, (error) => scope.abort(error));
  close();
  if (ending) return ending;

  const output = flowOutput(inside, path);
  if (step.output && !isEmpty(step.output)) {
    frame.context.merge(evaluateOutput(frame, site, step.output, output));
  }
  return undefined;
}

/** Runs the steps of a frame's flow, under the flow's `timeoutMillis`. */
export function runWithDeadline(
  frame: Frame,
  path: string,
  abort: (error: FlowError) => void,
): Task<StepResult> {
  const { steps, timeoutMillis } = frame.flow.definition;
  if (timeoutMillis === undefined) return runSteps(steps, frame);
  return runUntil(frame, { kind: 'deadline', path, attempt: 0 }, timeoutMillis, abort);
}

function* runUntil(
  frame: Frame,
  slot: EffectId,
  timeoutMillis: number,
  abort: (error: FlowError) => void,
): Task<StepResult> {
  const { journal } = frame.run;
  const { name, steps } = frame.flow.definition;
  let error: FlowError | undefined;
  const cancel = journal.alarm(slot, journal.now() + timeoutMillis, () => {
    if (frame.scope.abortedBy) return false;
    const text = `The flow "${name}" did not end within its timeoutMillis of ${timeoutMillis}`;
    error = new StepExecutionException(text, { code: 'FLOW_TIMEOUT' });
    abort(error);
    return true;
  });
  const ending = yield* runSteps(steps, frame);
  cancel();
  if (!error) return ending;
  // A step that had failed before the deadline stays the reason.
  const failure = ending === HALTED ? undefined : ending;
  return { error, step: undefined, ...failure, effects: [...(failure?.effects ?? []), slot] };
}

export function flowOutput(frame: Frame, path: string): DataRecord {
  const { output } = frame.flow.definition;
  return output ? evaluateInput(frame, { path }, 'output', output) : EMPTY;
}
