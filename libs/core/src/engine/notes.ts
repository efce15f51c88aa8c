import type { FlowError } from '../errors.js';
import type { AttemptRequest } from '../journal/requests.js';
import type { StepNode } from '../language/kinds.js';
import type { Outcome } from '../trace/entry.js';
import { newOutcome } from './attempt.js';
import { applyFallback, decideWithoutRetry, emitError } from './error-policy.js';
import type { Task } from './fiber.js';
import { applyOutcome, HALTED, type Failure, type Frame, type StepResult } from './frame.js';
import { SimpleRequest } from './simple-request.js';

// A note is a trace entry for which no work is done: a skipped step, or an error outside any attempt.

function noteRequest(node: StepNode, path: string, attempt: number): AttemptRequest {
  const { module = null, operation = null } = 'operation' in node ? node : {};
  return { kind: 'note', stepName: node.name, path, module, operation, attempt, undoable: 'never' };
}

export function* noteSkip(node: StepNode, frame: Frame, path: string): Task<StepResult> {
  const { run } = frame;
  if (!run.reserveTraceEntry()) return HALTED;
  const request = noteRequest(node, path, 0);
  const skip = () => ({ ...newOutcome(request, run.settings.clock.now()), skipped: true });
  const outcome = yield new SimpleRequest(frame, request, undefined, skip);
  const entry = applyOutcome(frame, 'note', outcome as Outcome);
  run.events.emit('StepSkipped', entry.endTime, request, { entry });
  return undefined;
}

/** `inner` is the failure inside a block that the error comes from, if it is not the step's own. */
export function* noteError(
  node: StepNode,
  frame: Frame,
  path: string,
  error: FlowError,
  inner?: Failure,
): Task<StepResult> {
  const { run } = frame;
  if (!run.reserveTraceEntry()) return HALTED;
  const request = noteRequest(node, path, 1);
  const fail = () => {
    const failed = newOutcome(request, run.settings.clock.now());
    failed.error = run.redact(error);
    failed.decision = decideWithoutRetry(node.onError);
    run.events.emit('StepStart', failed.startTime, request);
    if (!inner) emitError(frame, request, failed.endTime, failed.error);
    applyFallback(frame, request, failed, node.onError);
    return failed;
  };
  const outcome = (yield new SimpleRequest(frame, request, undefined, fail)) as Outcome;
  run.events.attemptEnded(request, applyOutcome(frame, 'note', outcome));
  if (outcome.decision === 'proceed') return undefined;
  const effects = [...(inner?.effects ?? []), request];
  return { error: outcome.error ?? error, step: inner?.step ?? request, effects };
}
