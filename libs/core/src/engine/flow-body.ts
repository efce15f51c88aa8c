import { StepExecutionException, type FlowError } from '../errors.js';
import type { DeadlineRequest } from '../journal/requests.js';
import type { DataRecord } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import { evaluateInput } from './evaluation.js';
import { Fiber, type Task } from './fiber.js';
import { HALTED, type Frame, type StepResult } from './frame.js';
import { runSteps } from './sequence.js';

// What the run's own flow and a sub-flow have in common.

interface Abortable {
  abort(reason: FlowError): void;
}

/** Runs the steps of a frame's flow. `target` is aborted when the flow's `timeoutMillis` passes. */
export function runFlowSteps(frame: Frame, path: string, target: Abortable): Fiber {
  const { steps, timeoutMillis } = frame.flow;
  const task =
    timeoutMillis === undefined
      ? runSteps(steps, frame)
      : runWithDeadline(frame, path, timeoutMillis, target);
  return new Fiber(task, frame.run.crash);
}

function* runWithDeadline(
  frame: Frame,
  path: string,
  timeoutMillis: number,
  target: Abortable,
): Task<StepResult> {
  const { journal } = frame.run;
  const { name, steps } = frame.flow;
  const until = journal.now() + timeoutMillis;
  const deadline: DeadlineRequest = { kind: 'deadline', path, attempt: 0, until };
  let error: FlowError | undefined;
  const cancel = journal.setDeadline(deadline, () => {
    if (frame.scope.abortedBy) return false;
    const text = `The flow "${name}" did not end within its timeoutMillis of ${timeoutMillis}`;
    error = new StepExecutionException(text, { code: 'FLOW_TIMEOUT' });
    target.abort(error);
    return true;
  });
  const result = yield* runSteps(steps, frame);
  cancel();
  if (!error) return result;
  // A step that had failed before the deadline stays the reason.
  const failure = result === HALTED ? undefined : result;
  return { error, step: undefined, ...failure, effects: [...(failure?.effects ?? []), deadline] };
}

export function evaluateFlowOutput(frame: Frame, path: string): DataRecord {
  const { output } = frame.flow;
  return output ? evaluateInput(frame, path, output) : EMPTY;
}
