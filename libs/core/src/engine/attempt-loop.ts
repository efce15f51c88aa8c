import { performAttempt } from './attempt.js';
import { delayBefore } from './error-policy.js';
import { applyOutcome, HALTED, type StepResult } from './frame.js';
import type { Outcome, EffectId } from './journal.js';
import type { Leaf } from './leaf.js';
import { pause } from './steps/wait.js';
import type { Task } from './task.js';

/** The one attempt loop: calls, waits and compensations all go through it. */
export function* runAttempts(leaf: Leaf): Task<StepResult> {
  while (admit(leaf)) {
    const outcome = yield* leaf.frame.run.journal.record(leaf, performAttempt(leaf));
    accept(leaf, outcome);
    if (outcome.decision === 'proceed') return undefined;
    if (outcome.decision === 'fail') return { error: outcome.error!, step: leaf, effects: [leaf] };
    yield* prepareRetry(leaf, outcome);
  }
  return HALTED;
}

function admit(leaf: Leaf): boolean {
  const { run, scope } = leaf.frame;
  if (scope.halted || !(leaf.kind === 'undo' || run.admitEntry())) return false;
  leaf.attempt++;
  leaf.tries++;
  if (leaf.kind === 'wait') leaf.since = run.journal.now();
  return true;
}

function accept(leaf: Leaf, outcome: Outcome): void {
  const entry = applyOutcome(leaf.frame, outcome, leaf.before());
  leaf.last = outcome;
  if (outcome.effect !== 'none') leaf.refusalsAtEffect = leaf.refusals;
  if (outcome.error?.kind === 'business' && outcome.effect !== 'returned') leaf.refusals++;
  if (outcome.decision === 'onErrorRetry') leaf.onErrorRetrySpent = true;
  leaf.frame.run.events.attemptEnded(leaf, entry);
}

function* prepareRetry(leaf: Leaf, { decision, error, endTime }: Outcome): Task<void> {
  const { frame, path, attempt } = leaf;
  const { journal, events } = frame.run;
  const undo = leaf.kind === 'undo';
  if (decision !== 'retry' && decision !== 'onErrorRetry') leaf.renew();
  else if (!frame.scope.halted) {
    const delayMillis = delayBefore(decision, leaf);
    const type = decision === 'retry' ? 'RetryPolicyRetry' : 'OnErrorRetry';
    if (!undo) events.emit(type, endTime, leaf, { error: error!, delayMillis });
    if (delayMillis > 0) {
      const slot: EffectId = { kind: undo ? 'undoDelay' : 'delay', path, attempt };
      yield* journal.record(slot, pause(frame, { slot, until: journal.now() + delayMillis }));
    }
  }
  const turn = journal.pace();
  if (turn) yield turn;
}
