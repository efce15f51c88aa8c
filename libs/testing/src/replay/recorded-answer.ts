import type { DataRecord, FlowError } from '../../../core/src/index.js';
import { EMPTY, ERROR_CLASSES, frozenCopy } from '../../../core/src/internal.js';
import type { Answer, AttemptRequest, Outcome } from '../../../core/src/internal.js';
import type { PendingRequest, ValuePolicy } from '../../../core/src/internal.js';
import { isError, keyOf, kindOf, type RecordedEntry, type Recording } from './recording.js';

const INTERRUPTIONS = ['INTERRUPTED', 'CANCELLED', 'FLOW_TIMEOUT', 'TRACE_LIMIT', 'RACE_LOST'];
const UNUSABLE = ['UNUSABLE_OUTPUT', 'INVALID_STEP_OUTPUT'];
/** The values at fault have become harmless text in the recording. */
const NOT_REPRODUCIBLE = ['NOT_DATA', 'NOT_STORABLE'];

function errorOf({ error: recorded }: RecordedEntry): FlowError | undefined {
  if (!recorded) return undefined;
  const original =
    recorded.code === 'FALLBACK_FAILED' && isError(recorded.cause) ? recorded.cause : recorded;
  const { message, code, details } = original;
  return new ERROR_CLASSES[kindOf(original)](message, { code, details });
}

function answerOf(isWait: boolean, entry: RecordedEntry, { byKey }: Recording): Answer {
  const error = errorOf(entry);
  if (!error) return { type: 'value', value: entry.rawOutput };
  const code = error.code ?? '';
  if (entry.rawOutput || UNUSABLE.includes(code)) {
    // The edited flow's own mapping gets its chance.
    const mappingFailed = error.kind === 'stepExecution' && !NOT_REPRODUCIBLE.includes(code);
    if (mappingFailed) return { type: 'value', value: entry.rawOutput };
    return { type: 'error', error, effect: isWait ? 'none' : 'returned' };
  }
  if (isWait) {
    return { type: 'error', error, effect: 'none', interrupted: INTERRUPTIONS.includes(code) };
  }
  // Where the recording does not say whether a failed call may have had an effect, its undoing does.
  const undone = byKey.has(keyOf({ path: entry.path, attempt: 1, compensation: true }));
  const effect = entry.effect ?? (error.kind === 'system' || undone ? 'unknown' : 'none');
  return { type: 'error', error, effect };
}

/** Has the flow evaluate an attempt's mappings, with the recorded answer in place of its work. */
export function replayAttempt(
  pending: PendingRequest,
  entry: RecordedEntry,
  recording: Recording,
  values: ValuePolicy,
): Outcome {
  const { kind } = pending.request;
  const answer = answerOf(kind === 'wait', entry, recording);
  const work = pending.begin(entry.effect === 'unknown');
  const outcome = pending.end(work && answer)!;
  if (kind === 'note') return outcome;

  if (entry.rawOutput) outcome.rawOutput ??= frozenCopy(entry.rawOutput, values) as DataRecord;
  const code = answer.type === 'error' ? answer.error.code : undefined;
  if (!entry.evaluatedInput && NOT_REPRODUCIBLE.includes(code ?? '')) outcome.evaluatedInput = null;
  // The edited flow decides whether to retry or go on. An interruption, such as `FlowRuns.retry`
  // makes of a failure, came from outside the flow.
  if (entry.decision === 'interrupted' && outcome.error) outcome.decision = 'interrupted';
  return outcome;
}

/** Ends an attempt of which the recording knows nothing, and leaves the run as it was. */
export function unrecordedOutcome({ stepName, path, attempt, kind }: AttemptRequest): Outcome {
  const isUndo = kind === 'undo';
  return {
    stepName,
    path,
    attempt,
    evaluatedInput: EMPTY,
    rawOutput: null,
    mappedOutput: null,
    error: isUndo ? null : new ERROR_CLASSES.stepExecution('The recording has no such attempt'),
    startTime: 0,
    endTime: 0,
    skipped: false,
    compensation: isUndo,
    effect: 'none',
    decision: isUndo ? 'proceed' : 'interrupted',
  };
}
