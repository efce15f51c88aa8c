import type { FlowError } from './errors.js';
import type { StepTraceEntry } from './trace/entry.js';
import type { FlowStatus } from './trace/result.js';
import type { StepTrace } from './trace/trace.js';
import type { DataRecord } from './values/data.js';

interface RunFields {
  readonly runId: string;
  readonly flowName: string;
  /** Counts the run's events from 1. */
  readonly sequence: number;
  readonly timestamp: number;
}

export interface StepFields {
  readonly stepName: string;
  readonly path: string;
  /** `null` for a step that is not a call. */
  readonly module: string | null;
  readonly operation: string | null;
  readonly attempt: number;
}

interface Ended {
  readonly startTime: number;
}

interface Failed {
  readonly error: FlowError;
}

/** The attempt named is the one that failed; the next starts after `delayMillis`. */
interface Retrying extends Failed {
  readonly delayMillis: number;
}

interface Finished extends Ended {
  readonly entry: StepTraceEntry;
}

/** What each type of event carries besides the run's fields. */
export interface EventDetails {
  FlowStart: { readonly input: DataRecord };
  FlowEnd: Ended & {
    readonly status: FlowStatus;
    readonly trace: StepTrace;
    readonly output: DataRecord;
    readonly error: FlowError | null;
  };
  /** A durable run has left this worker without ending. `until` is when it is next due. */
  FlowSuspended: {
    readonly reason: 'waiting' | 'parked' | 'shutdown' | 'leaseLost' | 'queued' | 'continued';
    readonly until: number | null;
  };
  /** A worker has taken up a durable run that had begun before. */
  FlowResumed: object;
  StepStart: StepFields;
  StepEnd: StepFields & Finished;
  StepSkipped: StepFields & { readonly entry: StepTraceEntry };
  InputEvaluationStart: StepFields;
  InputEvaluationEnd: StepFields & Ended & { readonly evaluatedInput: DataRecord };
  InvokeStart: StepFields;
  InvokeEnd: StepFields & Ended & { readonly rawOutput: DataRecord };
  OutputEvaluationStart: StepFields;
  OutputEvaluationEnd: StepFields & Ended & { readonly mappedOutput: DataRecord };
  BusinessError: StepFields & Failed;
  SystemError: StepFields & Failed;
  StepExecutionError: StepFields & Failed;
  RetryPolicyRetry: StepFields & Retrying;
  OnErrorRetry: StepFields & Retrying;
  /** The step's fields are absent when the run itself failed, as at its deadline. */
  UnhandledError: Partial<StepFields> & Failed;
  CompensationStart: StepFields;
  CompensationEnd: StepFields & Finished;
}

export type FlowEventType = keyof EventDetails;

/** A frozen record, told apart by `type`. `FlowEvent<'StepEnd'>` is one type of them. */
export type FlowEvent<Type extends FlowEventType = FlowEventType> = {
  [Each in Type]: { readonly type: Each } & RunFields & EventDetails[Each];
}[Type];
