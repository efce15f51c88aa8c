import type { OnErrorDefinition } from '../language/definition.js';
import type { FlowError } from '../errors.js';
import { LayeredView } from '../evaluators/layered-view.js';
import type { StepFields } from '../events.js';
import { toFlowError } from '../run-errors.js';
import { isEmpty } from '../values/data.js';
import { evaluateInput, stepError } from './evaluation.js';
import type { Frame } from './frame.js';
import type { Decision, Effect, Outcome } from './journal.js';
import type { Leaf } from './leaf.js';

/** The one place that decides what follows a failed attempt. */
export function decide(leaf: Leaf, error: FlowError, effect: Effect): Decision {
  // A call that returned has had its effect, so nothing may call it again.
  const repeatable = effect !== 'returned';
  if (repeatable && leaf.frame.scope.abortedBy) return 'interrupted';
  if (repeatable && error.kind !== 'business' && leaf.tries < (leaf.retry?.maxAttempts ?? 1)) {
    return 'retry';
  }
  if (repeatable && leaf.onError?.action === 'RETRY' && !leaf.onErrorRetrySpent) {
    return 'onErrorRetry';
  }
  return withoutRetry(leaf.onError);
}

/** What follows an error that no further attempt can mend. */
export function withoutRetry(onError: OnErrorDefinition | undefined): Decision {
  return onError?.action === 'CONTINUE' ? 'proceed' : 'fail';
}

export function delayBefore(decision: 'retry' | 'onErrorRetry', leaf: Leaf): number {
  if (decision === 'onErrorRetry') return leaf.onError?.delayMillis ?? 0;
  const { delayMillis = 0, multiplier = 1, jitter = 0, maxDelayMillis } = leaf.retry ?? {};
  if (delayMillis === 0) return 0;
  const grown = delayMillis * multiplier ** (leaf.tries - 1);
  const delay = Math.min(grown, maxDelayMillis ?? Number.MAX_SAFE_INTEGER);
  if (jitter === 0) return Math.round(delay);
  const digest = leaf.frame.run.settings.platform.sha256(
    JSON.stringify([leaf.frame.run.id, leaf.path, leaf.attempt]),
  );
  const share = Number.parseInt(digest.slice(0, 8), 16) / 2 ** 32;
  return Math.round(delay * (1 - jitter * share));
}

const ERROR_EVENTS = {
  business: 'BusinessError',
  system: 'SystemError',
  stepExecution: 'StepExecutionError',
} as const;

export function announceError(
  { run }: Frame,
  step: StepFields,
  outcome: Outcome,
  error: FlowError,
): void {
  run.events.emit(ERROR_EVENTS[error.kind], outcome.endTime, step, { error });
}

/** Evaluates `onError.output` into the outcome. If that fails too, so does the step. */
export function applyFallback(
  frame: Frame,
  step: StepFields,
  outcome: Outcome,
  onError: OnErrorDefinition | undefined,
): void {
  const { error, endTime: startTime } = outcome;
  if (!error || !onError?.output || isEmpty(onError.output)) return;
  const { run, context } = frame;
  const facts = {
    errorKind: error.kind,
    errorMessage: error.message,
    errorCode: error.code ?? null,
  };
  run.events.emit('OutputEvaluationStart', startTime, step);
  try {
    const view = new LayeredView(facts, context.view());
    const mappedOutput = evaluateInput(frame, step, 'onError.output', onError.output, view);
    const objection = run.journal.validate(mappedOutput);
    if (objection) throw stepError(step, `onError.output ${objection}`, 'NOT_STORABLE');
    outcome.mappedOutput = mappedOutput;
    run.events.emit('OutputEvaluationEnd', startTime, step, { startTime, mappedOutput });
  } catch (thrown) {
    const text = `onError.output failed (${toFlowError(thrown).message}) after: ${error.message}`;
    outcome.error = run.redact(stepError(step, text, 'FALLBACK_FAILED', error));
    outcome.decision = 'fail';
    announceError(frame, step, outcome, outcome.error);
  }
}
