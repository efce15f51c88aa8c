import { UnusableOutputException } from '../errors.js';
import { toFlowError } from '../run-errors.js';
import { capture, describeMarker, findMarker } from '../values/capture.js';
import { describeValue, isEmpty, isRecord, type DataRecord } from '../values/data.js';
import { EMPTY, Marker, seal, TOO_DEEP } from '../values/ownership.js';
import { announceError, applyFallback, decide } from './error-policy.js';
import { evaluateOutput, faultAt } from './frame.js';
import type { Outcome } from './journal.js';
import { newOutcome, type Leaf, type Settled } from './leaf.js';
import type { Task } from './task.js';

/**
 * One attempt: evaluate the input, do the work, evaluate the output. It only reports what happened
 * and changes nothing in the run, because a resumed run takes the report without doing this again.
 */
export function* performAttempt(leaf: Leaf): Task<Outcome> {
  const { frame } = leaf;
  const { run } = frame;
  const { clock } = run.settings;
  const undo = leaf.kind === 'undo';
  // A compensation is announced as a whole, without its phases.
  const events = undo ? undefined : run.events;
  const startTime = leaf.kind === 'wait' ? leaf.since : clock.now();
  const outcome = newOutcome(leaf, startTime);
  let interrupted = false;
  outcome.compensation = undo;
  if (leaf.kind !== 'wait' && run.journal.wasCutOff(leaf)) outcome.effect = 'unknown';

  run.events.emit(undo ? 'CompensationStart' : 'StepStart', startTime, leaf);
  try {
    events?.emit('InputEvaluationStart', startTime, leaf);
    const evaluatedInput = recordable(leaf, 'input', leaf.evaluateInput());
    outcome.evaluatedInput = evaluatedInput;
    const invokedAt = clock.now();
    events?.emit('InputEvaluationEnd', invokedAt, leaf, { startTime, evaluatedInput });

    events?.emit('InvokeStart', invokedAt, leaf);
    const settled = (yield leaf.start(evaluatedInput)) as Settled;
    if (settled.error) {
      if (settled.effect !== 'none') outcome.effect = settled.effect;
      interrupted = settled.interrupted === true;
      throw settled.error;
    }
    if (leaf.kind !== 'wait') outcome.effect = 'returned';
    const returnedAt = (outcome.endTime = clock.now());
    const rawOutput = (outcome.rawOutput = takeOutput(leaf, settled.value));
    events?.emit('InvokeEnd', returnedAt, leaf, { startTime: invokedAt, rawOutput });

    if (leaf.output === undefined || isEmpty(leaf.output)) outcome.mappedOutput = EMPTY;
    else {
      events?.emit('OutputEvaluationStart', returnedAt, leaf);
      const mapped = evaluateOutput(frame, leaf, leaf.output, rawOutput);
      const mappedOutput = (outcome.mappedOutput = recordable(leaf, 'mapped output', mapped));
      const endTime = (outcome.endTime = clock.now());
      events?.emit('OutputEvaluationEnd', endTime, leaf, { startTime: returnedAt, mappedOutput });
    }
  } catch (thrown) {
    if (thrown instanceof UnusableOutputException && leaf.kind !== 'wait') {
      outcome.effect = 'returned';
      outcome.rawOutput = salvage(leaf, thrown.returned);
    }
    const error = (outcome.error = run.conceal(toFlowError(thrown)));
    outcome.endTime = clock.now();
    outcome.decision = interrupted ? 'interrupted' : decide(leaf, error, outcome.effect);
    if (!undo) announceError(frame, leaf, outcome, error);
    if (outcome.decision !== 'retry' && outcome.decision !== 'interrupted') {
      applyFallback(frame, leaf, outcome, leaf.onError);
    }
  }
  return outcome;
}

function recordable(leaf: Leaf, what: string, values: DataRecord): DataRecord {
  const objection = leaf.frame.run.journal.objectionTo(values);
  if (objection === undefined) return values;
  throw faultAt(leaf, `its ${what} ${objection}`, 'NOT_STORABLE');
}

/** Makes what a call returned the run's own, or says why it is of no use. */
function takeOutput(leaf: Leaf, value: unknown): DataRecord {
  if (value === undefined || value === null) return EMPTY;
  const { values, journal, mask } = leaf.frame.run;
  const raw = capture(value, values);
  if (!isRecord(raw)) {
    // Something unreadable does no harm as long as the flow wants nothing from it.
    const unread = leaf.output === undefined || isEmpty(leaf.output);
    if (raw instanceof Marker && typeof value === 'object' && unread) return seal({ value: raw });
    const primitive = typeof value === 'object' ? undefined : `a ${typeof value}`;
    const found = raw instanceof Marker ? raw.reason : (primitive ?? describeValue(value));
    const advice = 'An operation returns an object, so wrap the value: return { value }';
    throw unusable(leaf, `returned ${found}. ${advice}`, undefined);
  }
  mask?.notice(raw);
  const tooDeep = findMarker(raw, TOO_DEEP);
  if (tooDeep) throw unusable(leaf, `returned too much: ${describeMarker('output', tooDeep)}`, raw);
  const objection = journal.objectionTo(raw);
  if (objection !== undefined) throw unusable(leaf, `returned a value that ${objection}`, raw);
  return raw;
}

function unusable(leaf: Leaf, text: string, returned: unknown): UnusableOutputException {
  const operation = leaf.module === null ? 'its signal' : `${leaf.module}.${leaf.operation}`;
  return new UnusableOutputException(`Step "${leaf.path}": ${operation} ${text}`, returned);
}

/** Keeps what it can of an unusable value: undoing the call may need an id from it. */
function salvage(leaf: Leaf, returned: unknown): DataRecord | null {
  const { values, journal, mask } = leaf.frame.run;
  const raw = capture(returned, values);
  if (!isRecord(raw)) return null;
  mask?.notice(raw);
  const fits = (record: DataRecord) => journal.objectionTo(record) === undefined;
  if (fits(raw)) return raw;
  const fields = Object.entries(raw).filter(([key, field]) => fits({ [key]: field }));
  const smaller = seal(Object.fromEntries(fields));
  return fits(smaller) ? smaller : null;
}
