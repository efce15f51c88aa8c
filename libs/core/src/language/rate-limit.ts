import { readDuration } from './duration.js';
import type { ValueSite } from './node.js';
import { FIXED_DURATION, KEY, NAME, POSITIVE_INTEGER, type Key } from './rules.js';
import type { PartCompiler } from './step-kind.js';

export interface RateLimitDefinition {
  readonly name?: string;
  readonly key?: string | number;
  readonly limit: number;
  readonly per: string;
  readonly burst?: number;
}

export interface CompiledRateLimit {
  /** Without one, the limiter belongs to this step of this flow. */
  readonly name: string | undefined;
  readonly key: ValueSite | undefined;
  readonly limit: number;
  /** As it is written, such as `1m`. */
  readonly per: string;
  readonly perMillis: number;
  readonly burst: number;
}

export const RATE_LIMIT: Key = {
  description: 'Spreads the attempts of this call evenly over time, across all workers.',
  whenMisplaced: 'Only a call takes it.',
  rule: {
    type: 'object',
    required: {
      limit: { rule: POSITIVE_INTEGER, description: 'How many attempts.', affectsDataFlow: false },
      per: { rule: FIXED_DURATION, description: 'In how much time.', affectsDataFlow: false },
    },
    optional: {
      name: { rule: NAME, description: 'Steps with the same name and key share the limit.' },
      key: { rule: KEY, description: 'Each value has a limit of its own.' },
      burst: {
        rule: POSITIVE_INTEGER,
        description: 'How many attempts may start at once after a quiet time: 1 unless given.',
        affectsDataFlow: false,
      },
    },
  },
};

export function compileRateLimit(
  { name, key, limit, per, burst = 1 }: RateLimitDefinition,
  parts: PartCompiler,
): CompiledRateLimit {
  const site = key === undefined ? undefined : parts.value(['rateLimit', 'key'], key);
  return Object.freeze({ name, key: site, limit, per, perMillis: readDuration(per)!, burst });
}
