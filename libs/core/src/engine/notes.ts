import type { FlowError } from '../errors.js';
import type { AttemptRequest } from '../journal/requests.js';
import type { StepNode } from '../language/kinds.js';
import type { Outcome } from '../trace/entry.js';
import { newOutcome } from './attempt.js';
import { applyFallback, decideWithoutRetry, emitError } from './error-policy.js';
import type { Task } from './fiber.js';
import { applyOutcome, HALTED, type Failure, type Frame, type StepResult } from './frame.js';
import { Pending } from './pending.js';

/** A trace entry for which no work is done: a skipped step, or an error outside any attempt. */
class Note extends Pending<AttemptRequest> {
  constructor(
    frame: Frame,
    request: AttemptRequest,
    private readonly fillIn: (outcome: Outcome) => void,
  ) {
    super(frame, request);
  }

  begin(): undefined {
    return undefined;
  }

  end(): Outcome {
    const outcome = newOutcome(this.request, this.frame.run.settings.clock.now());
    this.fillIn(outcome);
    return outcome;
  }
}

function noteRequest(node: StepNode, path: string, attempt: number): AttemptRequest {
  const { module = null, operation = null } = node.kind === 'call' ? node : {};
  return { kind: 'note', stepName: node.name, path, module, operation, attempt, undoable: 'never' };
}

export function* noteSkip(node: StepNode, frame: Frame, path: string): Task<StepResult> {
  const { run } = frame;
  if (!run.reserveTraceEntry()) return HALTED;
  const request = noteRequest(node, path, 0);
  const outcome = yield new Note(frame, request, (blank) => (blank.skipped = true));
  const entry = applyOutcome(frame, outcome as Outcome);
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
  const fail = (blank: Outcome) => {
    blank.error = run.redact(error);
    blank.decision = decideWithoutRetry(node.onError);
    run.events.emit('StepStart', blank.startTime, request);
    if (!inner) emitError(frame, request, blank.endTime, blank.error);
    applyFallback(frame, request, blank, node.onError);
  };
  const outcome = (yield new Note(frame, request, fail)) as Outcome;
  run.events.attemptEnded(request, applyOutcome(frame, outcome));
  if (outcome.decision === 'proceed') return undefined;
  const effects = [...(inner?.effects ?? []), request];
  return { error: outcome.error ?? error, step: inner?.step ?? request, effects };
}
