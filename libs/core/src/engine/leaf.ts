import type { Mapping, OnErrorDefinition, RetryPolicy } from '../language/definition.js';
import type { FlowError } from '../errors.js';
import type { StepFields } from '../events.js';
import type { ContextVersion } from '../trace/context-version.js';
import type { DataRecord } from '../values/data.js';
import type { Frame } from './frame.js';
import type { Effect, Outcome, EffectId } from './journal.js';
import type { Wait } from './task.js';

/** How the work of one attempt ended. */
export type Settled =
  | { readonly value: unknown; readonly error?: undefined }
  | { readonly error: FlowError; readonly effect: Effect; readonly interrupted?: boolean };

export interface LeafRules {
  readonly module?: string;
  readonly operation?: string;
  readonly output?: Mapping;
  readonly retry?: RetryPolicy;
  readonly onError?: OnErrorDefinition;
}

/** One step in one place of a run, across its attempts. Each kind of leaf supplies the work. */
export abstract class Leaf implements EffectId, StepFields {
  abstract readonly kind: 'call' | 'wait' | 'undo';
  readonly module: string | null;
  readonly operation: string | null;
  readonly output: Mapping | undefined;
  readonly retry: RetryPolicy | undefined;
  onError: OnErrorDefinition | undefined;
  attempt = 0;
  /** Attempts that count against `retry.maxAttempts`. */
  tries = 0;
  onErrorRetrySpent = false;
  /** Business errors so far. Each gives the next attempt a new idempotency key. */
  refusals = 0;
  /** `refusals` at the last attempt that had, or may have had, an effect. */
  refusalsAtEffect: number | undefined;
  last: Outcome | undefined;
  undoes: string | undefined;
  /** When a wait began. */
  since = 0;

  constructor(
    public frame: Frame,
    readonly stepName: string,
    readonly path: string,
    rules: LeafRules,
  ) {
    this.module = rules.module ?? null;
    this.operation = rules.operation ?? null;
    this.output = rules.output;
    this.retry = rules.retry;
    this.onError = rules.onError ?? frame.flow.definition.onError;
  }

  /** Throws a `FlowError`. */
  abstract evaluateInput(): DataRecord;

  /** Gives a wait for a `Settled`. May throw a `FlowError` before any work is done. */
  abstract start(input: DataRecord): Wait;

  /** The context that the trace shows for its attempts. */
  before(): ContextVersion {
    return this.frame.context.version;
  }

  renew(tries = 0): void {
    this.tries = tries;
    this.onErrorRetrySpent = false;
  }
}

export function newOutcome(step: StepFields, startTime: number): Outcome {
  return {
    stepName: step.stepName,
    path: step.path,
    attempt: step.attempt,
    evaluatedInput: null,
    rawOutput: null,
    mappedOutput: null,
    error: null,
    startTime,
    endTime: startTime,
    skipped: false,
    compensation: false,
    effect: 'none',
    decision: 'proceed',
  };
}
