import type { AttemptRequest } from '../journal/requests.js';
import type { Outcome } from '../trace/entry.js';
import { Attempt } from './attempt.js';
import { delayBefore } from './error-policy.js';
import { until, type Task } from './fiber.js';
import { applyOutcome, HALTED, type StepResult } from './frame.js';
import type { Leaf } from './leaf.js';
import { Pause } from './pending.js';

/** The one attempt loop: calls, waits and compensations all go through it. */
export function* runAttempts(leaf: Leaf): Task<StepResult> {
  while (countAttempt(leaf)) {
    const attempt = new Attempt(leaf);
    const { request } = attempt;
    const outcome = (yield attempt) as Outcome;
    applyToLeaf(leaf, request, outcome);
    if (outcome.decision === 'proceed') return undefined;
    if (outcome.decision === 'fail') {
      return { error: outcome.error!, step: request, effects: [request] };
    }
    yield* prepareRetry(leaf, request, outcome);
  }
  return HALTED;
}

/** Gives `false` when no further attempt may start. The trace's limit never stops a compensation. */
function countAttempt(leaf: Leaf): boolean {
  const { run, scope } = leaf.frame;
  if (scope.halted || !(leaf.kind === 'undo' || run.reserveTraceEntry())) return false;
  leaf.attempt++;
  leaf.countedAttempts++;
  return true;
}

function applyToLeaf(leaf: Leaf, request: AttemptRequest, outcome: Outcome): void {
  const entry = applyOutcome(leaf.frame, outcome, leaf.contextBefore());
  leaf.lastOutcome = outcome;
  if (outcome.effect !== 'none') leaf.businessErrorsAtEffect = leaf.businessErrors;
  if (outcome.error?.kind === 'business' && outcome.effect !== 'returned') leaf.businessErrors++;
  if (outcome.decision === 'onErrorRetry') leaf.onErrorRetrySpent = true;
  leaf.frame.run.events.attemptEnded(request, entry);
}

function* prepareRetry(leaf: Leaf, failed: AttemptRequest, outcome: Outcome): Task<void> {
  const { decision, error, endTime } = outcome;
  const { frame, path, attempt } = leaf;
  const { journal, events } = frame.run;
  const isUndo = leaf.kind === 'undo';
  if (decision !== 'retry' && decision !== 'onErrorRetry') leaf.resetRetries();
  else if (!frame.scope.halted) {
    const delayMillis = delayBefore(decision, leaf);
    const type = decision === 'retry' ? 'RetryPolicyRetry' : 'OnErrorRetry';
    if (!isUndo) events.emit(type, endTime, failed, { error: error!, delayMillis });
    if (delayMillis > 0) {
      const kind = isUndo ? 'undoDelay' : 'delay';
      const time = journal.now() + delayMillis;
      yield new Pause(frame, { kind, path, attempt, until: time }, { type: 'wait', until: time });
    }
  }
  const turn = journal.yieldIfBusy();
  if (turn) yield until(turn);
}
