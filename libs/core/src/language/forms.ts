import type { ConditionDefinition } from './condition.js';

interface SleepTime {
  readonly millis?: number | string;
  readonly until?: number | string;
}

/** The keys that can be written in several forms, each with all of them. */
export interface AllForms {
  readonly condition: ConditionDefinition;
  readonly concurrency: number | string;
  /** Text is a duration such as `2d`, or a placeholder that gives one. */
  readonly sleep: string | SleepTime;
}

/** The forms that `FlowDefinition` promises to code that reads it. Widening one would break that code. */
export interface BasicForms {
  readonly condition: string | boolean;
  readonly concurrency: number;
  readonly sleep: SleepTime;
}
