import type { Leaf, Settled } from '../../../core/src/engine/leaf.js';
import {
  frozenCopy,
  EMPTY,
  type Outcome,
  type EffectId,
  type Task,
} from '../../../core/src/internal.js';
import type { DataRecord, FlowError } from '../../../core/src/index.js';
import { ERROR_CLASSES } from '../../../core/src/internal.js';
import { isError, keyOf, kindOf, type RecordedEntry, type Recording } from './recording.js';

/** The interpreter records an attempt under the step itself. */
export const leafOf = (slot: EffectId): Leaf | undefined =>
  slot.kind === 'note' ? undefined : (slot as Leaf);

export const placeOf = ({ kind, path, attempt }: EffectId) => ({
  path,
  attempt,
  compensation: kind === 'undo',
});

const INTERRUPTIONS = ['INTERRUPTED', 'CANCELLED', 'FLOW_TIMEOUT', 'TRACE_LIMIT'];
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

function settle(leaf: Leaf, entry: RecordedEntry, { byKey }: Recording): Settled {
  const error = errorOf(entry);
  if (!error) return { value: entry.rawOutput };
  const code = error.code ?? '';
  if (entry.rawOutput || UNUSABLE.includes(code)) {
    const mappingFailed = error.kind === 'stepExecution' && !NOT_REPRODUCIBLE.includes(code);
    if (mappingFailed) return { value: entry.rawOutput };
    return { error, effect: leaf.kind === 'wait' ? 'none' : 'returned' };
  }
  if (leaf.kind === 'wait') {
    return { error, effect: 'none', interrupted: INTERRUPTIONS.includes(code) };
  }
  // A trace does not say whether a failed call may have had an effect, but its undoing does.
  const undone = byKey.has(keyOf({ path: entry.path, attempt: 1, compensation: true }));
  return { error, effect: error.kind === 'system' || undone ? 'unknown' : 'none' };
}

/** Takes an attempt through the interpreter's own steps, with the recorded answer for its work. */
export function reenact(
  slot: EffectId,
  attempt: Task<Outcome>,
  entry: RecordedEntry,
  recording: Recording,
): Outcome {
  const leaf = leafOf(slot);
  if (!leaf) return attempt.next().value as Outcome;

  const settled = settle(leaf, entry, recording);
  leaf.start = () => Promise.resolve(settled);
  let step = attempt.next();
  if (!step.done) step = attempt.next(settled);
  const outcome = step.value as Outcome;
  if (entry.rawOutput) {
    outcome.rawOutput ??= frozenCopy(entry.rawOutput, leaf.frame.run.values) as DataRecord;
  }
  if (!entry.evaluatedInput && NOT_REPRODUCIBLE.includes(settled.error?.code ?? '')) {
    outcome.evaluatedInput = null;
  }
  return outcome;
}

/** Ends an attempt of which the recording knows nothing, and leaves the run as it was. */
export function passOver({ stepName, path, attempt, kind }: Leaf): Outcome {
  const undo = kind === 'undo';
  return {
    stepName,
    path,
    attempt,
    evaluatedInput: EMPTY,
    rawOutput: null,
    mappedOutput: null,
    error: undo ? null : new ERROR_CLASSES.stepExecution('The recording has no such attempt'),
    startTime: 0,
    endTime: 0,
    skipped: false,
    compensation: undo,
    effect: 'none',
    decision: undo ? 'proceed' : 'interrupted',
  };
}
