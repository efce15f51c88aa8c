import type { FlowEventType } from '../../libs/core/src/index.js';
import { describeValue } from '../../libs/core/src/internal.js';
import { suggestName } from '../../libs/platform/src/internal.js';

const EVENT_TYPES = Object.keys({
  FlowStart: 0,
  FlowEnd: 0,
  FlowSuspended: 0,
  FlowResumed: 0,
  StepStart: 0,
  StepEnd: 0,
  StepSkipped: 0,
  InputEvaluationStart: 0,
  InputEvaluationEnd: 0,
  InvokeStart: 0,
  InvokeEnd: 0,
  OutputEvaluationStart: 0,
  OutputEvaluationEnd: 0,
  BusinessError: 0,
  SystemError: 0,
  StepExecutionError: 0,
  RetryPolicyRetry: 0,
  OnErrorRetry: 0,
  UnhandledError: 0,
  CompensationStart: 0,
  CompensationEnd: 0,
} satisfies Record<FlowEventType, 0>);

/** A misspelt type would otherwise just never fire. */
export function checkEventTypes(where: string, types: readonly unknown[]): void {
  for (const type of types) {
    if (typeof type === 'string' && EVENT_TYPES.includes(type)) continue;
    throw new TypeError(
      `${where} takes event types, but got ${describeValue(type)}. ${suggestName(String(type), EVENT_TYPES)}`,
    );
  }
}
