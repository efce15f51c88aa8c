import type { DataRecord } from '../values/data.js';
import type { StepDefinition } from './kinds.js';

// The written form of a flow. Each kind of step adds its own keys in `steps/`.

/** Target key → a literal, or a placeholder such as `${orderId}`. */
export type Mapping = DataRecord;

/** The keys and indexes that lead from the top of a definition to one of its parts. */
export type DefinitionPath = readonly (string | number)[];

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
