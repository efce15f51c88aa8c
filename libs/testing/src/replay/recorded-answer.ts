import type { DataRecord, FlowError } from '../../../core/src/index.js';
import { EMPTY, ERROR_CLASSES, frozenCopy } from '../../../core/src/internal.js';
import type { Answer, AttemptRequest, Effect, Outcome } from '../../../core/src/internal.js';
import type { PendingRequest, ValuePolicy } from '../../../core/src/internal.js';
import type { ChoicePoints } from './choice-points.js';
import type { PlanTraits } from './plan-traits.js';
import { isError, keyOf, kindOf, type RecordedEntry, type Recording } from './recording.js';
import { hasWithheld } from './withheld.js';

export const INTERRUPTIONS = [
  'INTERRUPTED',
  'CANCELLED',
  'FLOW_TIMEOUT',
  'TRACE_LIMIT',
  'RACE_LOST',
];
const UNUSABLE = ['UNUSABLE_OUTPUT', 'INVALID_STEP_OUTPUT'];
/** The values at fault have become harmless text in the recording. */
const NOT_REPRODUCIBLE = ['NOT_DATA', 'NOT_STORABLE'];

/** Whether the attempt had no work to wait for, so that in process it ended as soon as it began. */
export function tookNoTurn({ kind }: AttemptRequest, entry: RecordedEntry): boolean {
  if (kind === 'note' || !entry.evaluatedInput) return true;
  return kind === 'wait' && entry.error?.code === 'INVALID_VALUE' && !entry.rawOutput;
}

/** Gives attempts their recorded answers, and chooses what the recording leaves open about those. */
export class RecordedAnswers {
  constructor(
    private readonly recording: Recording,
    private readonly traits: PlanTraits,
    private readonly choices: ChoicePoints,
    private readonly values: ValuePolicy,
  ) {}

  /** Has the flow evaluate an attempt's mappings, with the recorded answer in place of its work. */
  replay(pending: PendingRequest, entry: RecordedEntry): Outcome {
    if (pending.request.kind === 'note') return pending.end(undefined)!;
    // Nothing is paced, but a `rateLimit.key` that cannot be read fails the attempt.
    pending.rate?.();
    const work = pending.begin(entry.effect === 'unknown');
    const isChild = work?.type === 'wait' && work.child !== undefined;
    const answer = this.answerOf(pending, entry, isChild);
    const outcome = pending.end(work && answer)!;

    if (entry.rawOutput)
      outcome.rawOutput ??= frozenCopy(entry.rawOutput, this.values) as DataRecord;
    const code = answer.type === 'error' ? answer.error.code : undefined;
    if (!entry.evaluatedInput && NOT_REPRODUCIBLE.includes(code ?? ''))
      outcome.evaluatedInput = null;
    // The edited flow decides whether to retry or go on. An interruption, such as `FlowRuns.retry`
    // makes of a failure, came from outside the flow.
    if (entry.decision === 'interrupted' && outcome.error) outcome.decision = 'interrupted';
    return outcome;
  }

  private answerOf(pending: PendingRequest, entry: RecordedEntry, isChild: boolean): Answer {
    const request = pending.request as AttemptRequest;
    const isWait = request.kind === 'wait';
    const error = this.errorOf(entry);
    if (!error) return { type: 'value', value: entry.rawOutput };
    const code = error.code ?? '';
    if (entry.rawOutput || UNUSABLE.includes(code)) {
      // The edited flow's own mapping gets its chance.
      const mappingFailed = error.kind === 'stepExecution' && !NOT_REPRODUCIBLE.includes(code);
      if (mappingFailed) return { type: 'value', value: entry.rawOutput };
      return { type: 'error', error, effect: isWait && !isChild ? 'none' : 'returned' };
    }
    if (isChild) {
      // A child's own error may have the code of an interruption, such as `FLOW_TIMEOUT`.
      const interrupted = Boolean(pending.stop.halted) && INTERRUPTIONS.includes(code);
      const effect = entry.effect ?? this.inferChildEffect(request);
      return { type: 'error', error, effect, interrupted };
    }
    if (isWait) {
      return { type: 'error', error, effect: 'none', interrupted: INTERRUPTIONS.includes(code) };
    }
    return { type: 'error', error, effect: entry.effect ?? this.inferEffect(request, error) };
  }

  private errorOf({ error: recorded, path }: RecordedEntry): FlowError | undefined {
    if (!recorded) return undefined;
    const original =
      recorded.code === 'FALLBACK_FAILED' && isError(recorded.cause) ? recorded.cause : recorded;
    const { message, details } = original;
    // A masked code may be any of those that a `catch` names.
    const code = hasWithheld(original.code)
      ? this.choices.pick(`code of ${path}`, [original.code, ...this.traits.caughtCodes])
      : original.code;
    return new ERROR_CLASSES[kindOf(original)](message, { code, details });
  }

  /** No error tells whether some of a child's work stands, which matters only to a `commit`. */
  private inferChildEffect({ path }: AttemptRequest): Effect {
    if (!this.traits.hasCommit) return 'none';
    return this.choices.pick<Effect>(`effect of ${path}`, ['unknown', 'none']);
  }

  /** Where the recording does not say whether a failed call may have had an effect, its undoing does. */
  private inferEffect({ path, undoable }: AttemptRequest, { kind, code }: FlowError): Effect {
    const undone = this.recording.byKey.has(keyOf({ path, attempt: 1, compensation: true }));
    if (kind === 'system' || undone) return 'unknown';
    // A call with `commit` is never undone, so only what becomes of the calls before it can tell.
    const mayCommit = this.traits.hasCommit && undoable === 'whenReturned';
    if (kind === 'business' || !mayCommit) return 'none';
    const wasStopped = INTERRUPTIONS.includes(code ?? '');
    return this.choices.pick<Effect>(
      `effect of ${path}`,
      wasStopped ? ['unknown', 'none'] : ['none', 'unknown'],
    );
  }
}

/** Ends an attempt of which the recording knows nothing, and leaves the run as it was. */
export function unrecordedOutcome(
  { stepName, path, attempt, kind }: AttemptRequest,
  isStopped: boolean,
): Outcome {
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
    decision: isUndo ? 'proceed' : isStopped ? 'interrupted' : 'fail',
  };
}
