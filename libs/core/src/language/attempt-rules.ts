import type { DefinitionPath, RetryPolicy } from './definition.js';
import type { PartCompiler } from './step-kind.js';

/** What governs the attempts of a call, a compensation or a `waitFor`, as written. */
export interface AttemptKeys {
  readonly retry?: RetryPolicy;
  readonly timeoutMillis?: number;
  readonly timeout?: string;
}

/** The same in milliseconds. A duration that a placeholder gives is in the node's `numbers`. */
export interface AttemptRules {
  readonly retry: Omit<RetryPolicy, 'delay' | 'maxDelay'> | undefined;
  readonly timeoutMillis: number | undefined;
}

/** `keys` lead from the step to where `written` stands. */
export function compileAttemptRules(
  keys: DefinitionPath,
  { retry, timeout, timeoutMillis }: AttemptKeys,
  parts: PartCompiler,
): AttemptRules {
  const millisOf = (key: 'delay' | 'maxDelay') =>
    parts.duration([...keys, 'retry', key], retry?.[key]);
  return {
    retry:
      retry &&
      Object.freeze({
        maxAttempts: retry.maxAttempts,
        delayMillis: retry.delayMillis ?? millisOf('delay'),
        multiplier: retry.multiplier,
        maxDelayMillis: retry.maxDelayMillis ?? millisOf('maxDelay'),
        jitter: retry.jitter,
      }),
    timeoutMillis: timeoutMillis ?? parts.duration([...keys, 'timeout'], timeout, 1),
  };
}
