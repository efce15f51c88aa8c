import { UnusableOutputException } from '../errors.js';
import { toFlowError } from '../run-errors.js';
import { isEmpty } from '../values/data.js';
import { EMPTY } from '../values/ownership.js';
import { announceError, applyFallback, decide } from './error-policy.js';
import { evaluateOutput } from './evaluation.js';
import type { Outcome } from './journal.js';
import { newOutcome, type Leaf, type Settled } from './leaf.js';
import { recordable, salvage, takeOutput } from './raw-output.js';
import type { Task, Wait } from './task.js';

/**
 * One attempt: evaluate the input, do the work, evaluate the output. It only reports what happened
 * and changes nothing in the run, because a resumed run takes the report without doing this again.
 */
export function* performAttempt(leaf: Leaf): Task<Outcome> {
  const outcome = openOutcome(leaf);
  const work = begin(leaf, outcome);
  if (work) finish(leaf, outcome, (yield work) as Settled);
  return outcome;
}

function openOutcome(leaf: Leaf): Outcome {
  const { settings, journal } = leaf.frame.run;
  if (leaf.kind === 'wait') return newOutcome(leaf, leaf.since);
  const outcome = newOutcome(leaf, settings.clock.now());
  outcome.compensation = leaf.kind === 'undo';
  if (journal.wasCutOff(leaf)) outcome.effect = 'unknown';
  return outcome;
}

// The clock is read before and after the work. Evaluating is too quick to be worth a reading.

function begin(leaf: Leaf, outcome: Outcome): Wait | undefined {
  const { events } = leaf.frame.run;
  const { startTime, compensation } = outcome;
  events.emit(compensation ? 'CompensationStart' : 'StepStart', startTime, leaf);
  try {
    events.phase('InputEvaluationStart', startTime, leaf, outcome);
    const input = (outcome.evaluatedInput = recordable(leaf, 'input', leaf.evaluateInput()));
    events.phase('InputEvaluationEnd', startTime, leaf, outcome);
    events.phase('InvokeStart', startTime, leaf, outcome);
    return leaf.start(input);
  } catch (thrown) {
    outcome.endTime = leaf.frame.run.settings.clock.now();
    fail(leaf, outcome, thrown, false);
    return undefined;
  }
}

function finish(leaf: Leaf, outcome: Outcome, settled: Settled): void {
  const { frame, output } = leaf;
  const { events, settings } = frame.run;
  const endTime = (outcome.endTime = settings.clock.now());
  if (settled.error) {
    if (settled.effect !== 'none') outcome.effect = settled.effect;
    return fail(leaf, outcome, settled.error, settled.interrupted === true);
  }
  if (leaf.kind !== 'wait') outcome.effect = 'returned';
  try {
    const raw = (outcome.rawOutput = takeOutput(leaf, settled.value));
    events.look();
    events.phase('InvokeEnd', endTime, leaf, outcome);
    if (output === undefined || isEmpty(output)) outcome.mappedOutput = EMPTY;
    else {
      events.phase('OutputEvaluationStart', endTime, leaf, outcome);
      const mapped = evaluateOutput(frame, leaf, output, raw);
      outcome.mappedOutput = recordable(leaf, 'mapped output', mapped);
      events.phase('OutputEvaluationEnd', endTime, leaf, outcome);
    }
  } catch (thrown) {
    fail(leaf, outcome, thrown, false);
  }
}

function fail(leaf: Leaf, outcome: Outcome, thrown: unknown, interrupted: boolean): void {
  const { frame } = leaf;
  if (thrown instanceof UnusableOutputException && leaf.kind !== 'wait') {
    outcome.effect = 'returned';
    outcome.rawOutput = salvage(leaf, thrown.returned);
  }
  const error = (outcome.error = frame.run.redact(toFlowError(thrown)));
  outcome.decision = interrupted ? 'interrupted' : decide(leaf, error, outcome.effect);
  if (!outcome.compensation) announceError(frame, leaf, outcome, error);
  if (outcome.decision !== 'retry' && outcome.decision !== 'interrupted') {
    applyFallback(frame, leaf, outcome, leaf.onError);
  }
}
