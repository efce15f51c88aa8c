// The JSON of the HTTP API, shared with the console. Times are epoch milliseconds, and every value
// of a run is in its shown form: JSON-safe, with secrets masked.
import type { DataRecord, Diagnostic, FlowDefinition } from '../../libs/core/src/index.js';
import type { RunInfo, RunStatus } from '../../libs/durable/src/index.js';

/** RFC 9457. */
export interface Problem {
  readonly type: string;
  readonly title: string;
  readonly status: number;
  readonly detail?: string;
  readonly code?: string;
  readonly problems?: readonly { readonly path: string; readonly message: string }[];
}

/** `GET api/meta` */
export interface Meta {
  readonly readOnly: boolean;
}

export interface FlowSummary {
  readonly name: string;
  readonly description?: string;
  readonly stepCount: number;
  /** Errors and warnings of the verifier. */
  readonly findingCount: number;
}

/** `GET api/flows` */
export interface FlowList {
  readonly flows: readonly FlowSummary[];
}

/** A flow, and by name every flow that it reaches. */
export interface FlowTree {
  readonly definition: FlowDefinition;
  readonly subFlows: Readonly<Record<string, FlowDefinition>>;
}

/** `step` is a path without its `[n]` parts, so it stands for all items and rounds. */
export interface StepStatistics {
  readonly step: string;
  readonly attempts: number;
  readonly failures: number;
  readonly medianMillis: number;
  readonly p95Millis: number;
}

/** `GET api/flows/:name` */
export interface FlowDetail extends FlowSummary, FlowTree {
  /** `null` for a flow that was written in code. */
  readonly source: { readonly file: string; readonly text: string } | null;
  readonly diagnostics: readonly Diagnostic[];
  /** The names that a flow without `inputSchema` reads from its input. */
  readonly neededInputs: readonly string[];
  /** Over the flow's latest runs; `runs` says how many those are. */
  readonly statistics: {
    readonly runs: number;
    readonly byStatus: Readonly<Partial<Record<RunStatus, number>>>;
    readonly steps: readonly StepStatistics[];
  };
}

export interface ShownError {
  readonly kind: string;
  readonly message: string;
  readonly code?: string;
  readonly details?: unknown;
  readonly cause?: unknown;
}

/** `POST api/flows/:name/runs`: 202 with only `runId`, or 200 when `?wait=` saw the run end. */
export interface StartedRun {
  readonly runId: string;
  readonly status?: RunStatus;
  readonly output?: DataRecord;
  readonly error?: ShownError;
}

/** `GET api/runs?flow=&status=a,b&from=&to=&limit=&cursor=` */
export interface RunList {
  readonly runs: readonly RunInfo[];
  readonly nextCursor: string | null;
}

/** An attempt, a skipped step, a block's error or a compensation. */
export interface AttemptItem {
  /** Its number in the journal, and the id of its server-sent event. */
  readonly seq: number;
  readonly type: 'attempt';
  readonly kind: 'call' | 'wait' | 'undo' | 'note';
  readonly stepName: string;
  readonly path: string;
  readonly attempt: number;
  readonly startTime: number;
  readonly endTime: number;
  readonly skipped: boolean;
  readonly evaluatedInput: DataRecord | null;
  readonly rawOutput: DataRecord | null;
  readonly mappedOutput: DataRecord | null;
  /** What the keys of `mappedOutput` held before. A key that is absent here is new. */
  readonly overwritten: DataRecord;
  readonly error: ShownError | null;
  readonly decision: 'proceed' | 'retry' | 'onErrorRetry' | 'fail' | 'interrupted';
}

/** Something that happened to the run between attempts. */
export interface MarkItem {
  readonly seq: number;
  readonly type: 'mark';
  readonly kind:
    'delay' | 'undoDelay' | 'deadline' | 'undoing' | 'cancel' | 'retry' | 'retryCompensation';
  readonly at: number;
  readonly path?: string;
}

export type TraceItem = AttemptItem | MarkItem;

/** Where one written step stands, over all its items and rounds. A step not reached has none. */
export interface StepState {
  readonly step: string;
  readonly state:
    | 'running'
    | 'waiting'
    | 'succeeded'
    | 'failed'
    | 'continued'
    | 'skipped'
    | 'undone'
    | 'undoFailed';
  readonly attempts: number;
}

/** `GET api/runs/:id?after=SEQ&limit=&step=&failed=true`. The query pages and filters `trace`. */
export interface RunDetail extends RunInfo, FlowTree {
  readonly input: DataRecord;
  /** `null` until the run has completed. */
  readonly output: DataRecord | null;
  readonly steps: readonly StepState[];
  readonly can: {
    readonly cancel: boolean;
    readonly retry: boolean;
    readonly retryCompensation: boolean;
    readonly signal: boolean;
  };
  readonly trace: {
    /** In the order in which they were recorded. */
    readonly items: readonly TraceItem[];
    /** How many items match the filter, on all pages. */
    readonly total: number;
    /** The `after` of the next page. */
    readonly next: number | null;
    /** The number of the journal's last record. */
    readonly lastSeq: number;
  };
}

/**
 * `GET api/runs/:id/events?after=SEQ`: the data of each server-sent event, by the event's name.
 * `end` comes last. `Last-Event-ID` takes the place of `after`.
 */
export interface RunStreamEvents {
  readonly item: TraceItem;
  readonly status: RunInfo;
  readonly end: RunInfo;
}

// Also: `GET api/runs/:id/export`; `POST api/runs/:id/cancel`, `/retry`, `/retry-compensation` and
// `/signals/:name?key=` (the body is the payload), each answered by 202 with `{ runId }`.
