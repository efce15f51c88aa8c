import { performAttempt } from './attempt.js';
import { delayBefore } from './error-policy.js';
import { applyOutcome, HALTED, type Ending } from './frame.js';
import type { Outcome, Slot } from './journal.js';
import type { Leaf } from './leaf.js';
import { pause } from './steps/wait.js';
import type { Task } from './task.js';

/** The one attempt loop: calls, waits and compensations all go through it. */
export function* runAttempts(leaf: Leaf): Task<Ending> {
  const { frame } = leaf;
  const { run } = frame;
  const { journal, events } = run;
  const undo = leaf.kind === 'undo';

  for (;;) {
    if (frame.scope.halted || !(undo || run.admitEntry())) return HALTED;
    leaf.attempt++;
    leaf.tries++;
    if (leaf.kind === 'wait') leaf.since = journal.now();

    const outcome = yield* journal.record(leaf, performAttempt(leaf));
    const entry = applyOutcome(frame, outcome, leaf.before());
    const { startTime, endTime, error, decision } = outcome;
    remember(leaf, outcome);
    events.emit(undo ? 'CompensationEnd' : 'StepEnd', endTime, leaf, { startTime, entry });

    if (error === null || decision === 'proceed') return undefined;
    if (decision === 'fail') return { error, step: leaf, slots: [leaf] };
    if (decision === 'interrupted') leaf.renew();
    else if (!frame.scope.halted) {
      const delayMillis = delayBefore(decision, leaf);
      const type = decision === 'retry' ? 'RetryPolicyRetry' : 'OnErrorRetry';
      if (!undo) events.emit(type, endTime, leaf, { error, delayMillis });
      if (delayMillis > 0) {
        const { path, attempt } = leaf;
        const slot: Slot = { kind: undo ? 'undoDelay' : 'delay', path, attempt };
        yield* journal.record(slot, pause(frame, { slot, until: journal.now() + delayMillis }));
      }
    }
    const turn = journal.pace();
    if (turn) yield turn;
  }
}

function remember(leaf: Leaf, outcome: Outcome): void {
  leaf.last = outcome;
  if (outcome.effect !== 'none') leaf.refusalsAtEffect = leaf.refusals;
  if (outcome.error?.kind === 'business' && outcome.effect !== 'returned') leaf.refusals++;
  if (outcome.decision === 'onErrorRetry') leaf.onErrorRetrySpent = true;
}
