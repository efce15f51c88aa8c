import type { OnErrorDefinition } from '../../language/definition.js';
import type { StepDefinition } from '../../language/kinds.js';
import type { FlowError } from '../../errors.js';
import type { StepFields } from '../../events.js';
import { announceError, applyFallback, withoutRetry } from '../error-policy.js';
import { applyOutcome, HALTED, type StepResult, type Failure, type Frame } from '../frame.js';
import type { Outcome, EffectId } from '../journal.js';
import { newOutcome } from '../leaf.js';
import type { Task } from '../task.js';

// Trace entries for steps that do no work of their own: a skipped step, a block's error.

function noteOf(step: StepDefinition, path: string, attempt: number): EffectId & StepFields {
  const { module = null, operation = null } = 'module' in step ? step : {};
  return { kind: 'note', stepName: step.name, path, module, operation, attempt };
}

// oxlint-disable-next-line require-yield -- a task, so that the journal can leave it unstarted
function* lazily(make: () => Outcome): Task<Outcome> {
  return make();
}

export function* noteSkip(step: StepDefinition, frame: Frame, path: string): Task<StepResult> {
  const { run } = frame;
  if (!run.admitEntry()) return HALTED;
  const note = noteOf(step, path, 0);
  const skip = () => ({ ...newOutcome(note, run.settings.clock.now()), skipped: true });
  const entry = applyOutcome(frame, yield* run.journal.record(note, lazily(skip)));
  run.events.emit('StepSkipped', entry.endTime, note, { entry });
  return undefined;
}

/** `inner` is the failure inside a block that the error comes from, if it is not the step's own. */
export function* noteError(
  step: StepDefinition,
  frame: Frame,
  path: string,
  error: FlowError,
  onError: OnErrorDefinition | undefined,
  inner?: Failure,
): Task<StepResult> {
  const { run } = frame;
  if (!run.admitEntry()) return HALTED;
  const note = noteOf(step, path, 1);
  const fail = () => {
    const outcome = newOutcome(note, run.settings.clock.now());
    outcome.error = run.redact(error);
    outcome.decision = withoutRetry(onError);
    run.events.emit('StepStart', outcome.startTime, note);
    if (!inner) announceError(frame, note, outcome, outcome.error);
    applyFallback(frame, note, outcome, onError);
    return outcome;
  };
  const outcome = yield* run.journal.record(note, lazily(fail));
  const entry = applyOutcome(frame, outcome);
  run.events.attemptEnded(note, entry);
  if (outcome.decision === 'proceed') return undefined;
  const slots = [...(inner?.effects ?? []), note];
  return { error: outcome.error ?? error, step: inner?.step ?? note, effects: slots };
}
