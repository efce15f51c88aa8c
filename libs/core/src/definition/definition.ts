import type { DataRecord } from '../values/data.js';

/** Target key → a literal, or a placeholder such as `${orderId}`. */
export type Mapping = DataRecord;

export interface RetryPolicy {
  readonly maxAttempts: number;
  readonly delayMillis?: number;
  readonly multiplier?: number;
  readonly maxDelayMillis?: number;
  /** The share of each delay, from 0 to 1, that may be taken off it. */
  readonly jitter?: number;
}

export interface OnErrorDefinition {
  readonly action: 'STOP' | 'CONTINUE' | 'RETRY';
  readonly delayMillis?: number;
  readonly output?: Mapping;
}

export interface StepBase {
  readonly name: string;
  readonly description?: string;
  readonly when?: string | boolean;
  readonly unless?: string | boolean;
  readonly onError?: OnErrorDefinition;
}

export interface Invocation {
  readonly module: string;
  readonly operation: string;
  readonly input?: Mapping;
  readonly retry?: RetryPolicy;
  readonly timeoutMillis?: number;
}

export interface Compensation extends Invocation {
  readonly whenUnknown?: boolean;
}

export interface CallStep extends StepBase, Invocation {
  readonly output?: Mapping;
  readonly compensate?: Compensation;
}

export interface SleepStep extends StepBase {
  readonly sleep: { readonly millis?: number | string; readonly until?: number | string };
}

export interface WaitForStep extends StepBase {
  readonly waitFor: { readonly signal: string; readonly key?: string | number };
  readonly output?: Mapping;
  readonly retry?: RetryPolicy;
  readonly timeoutMillis?: number;
}

export interface SubFlowStep extends StepBase {
  readonly flow: string;
  readonly input?: Mapping;
  readonly output?: Mapping;
}

export interface GroupStep extends StepBase {
  readonly steps: readonly StepDefinition[];
}

export interface SwitchStep extends StepBase {
  readonly switch: {
    readonly value: string;
    readonly cases: Readonly<Record<string, readonly StepDefinition[]>>;
    readonly default?: readonly StepDefinition[];
  };
}

export interface RepeatStep extends StepBase {
  readonly repeat: {
    readonly while: string | boolean;
    readonly maxIterations: number;
    readonly steps: readonly StepDefinition[];
  };
}

export interface ParallelStep extends StepBase {
  readonly parallel: readonly StepDefinition[];
}

export interface ForEachStep extends StepBase {
  readonly forEach: {
    readonly items: string | readonly unknown[];
    readonly as?: string;
    readonly indexAs?: string;
    readonly concurrency?: number;
    readonly steps: readonly StepDefinition[];
    readonly collect?: Mapping;
  };
}

export type LeafStep = CallStep | SleepStep | WaitForStep;
export type BlockStep =
  SubFlowStep | GroupStep | SwitchStep | RepeatStep | ParallelStep | ForEachStep;
export type StepDefinition = LeafStep | BlockStep;

/** Frozen plain data with the same keys as the YAML. */
export interface FlowDefinition {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: DataRecord;
  readonly evaluator?: string;
  readonly sensitive?: readonly string[];
  readonly timeoutMillis?: number;
  readonly steps: readonly StepDefinition[];
  readonly output?: Mapping;
  readonly onError?: OnErrorDefinition;
  readonly metadata?: DataRecord;
}
