import type { ValueSite } from './node.js';
import { BOOLEAN, KEY, NAME, POSITIVE_INTEGER, type Key } from './rules.js';
import type { PartCompiler } from './step-kind.js';

export interface ConcurrencyDefinition {
  readonly name?: string;
  readonly key?: string | number;
  readonly limit: number;
  readonly holdWhileWaiting?: boolean;
  readonly onFull?: 'queue' | 'reject';
}

export interface ConcurrencyLimit {
  /** Without one, the limit belongs to its flow. */
  readonly name: string | undefined;
  /** It is read from the flow's input. */
  readonly key: ValueSite | undefined;
  readonly limit: number;
  readonly holdWhileWaiting: boolean;
  readonly onFull: 'queue' | 'reject';
}

export const CONCURRENCY: Key = {
  description: 'How many runs may be worked on at once, across all workers. Durable runs only.',
  rule: {
    type: 'list',
    expected: 'a list of limits, such as [{ limit: 2 }]',
    items: {
      type: 'object',
      required: {
        limit: { rule: POSITIVE_INTEGER, description: 'How many runs.', affectsDataFlow: false },
      },
      optional: {
        key: { rule: KEY, description: 'Read from the input. Each value has a limit of its own.' },
        name: { rule: NAME, description: 'Flows with the same name and key share the limit.' },
        holdWhileWaiting: {
          rule: BOOLEAN,
          description: 'A run keeps its place from its first step to its end.',
          affectsDataFlow: false,
        },
        onFull: {
          rule: { type: 'keyword', expected: 'queue or reject', words: ['queue', 'reject'] },
          description: 'queue (the default) makes a new run wait, and reject makes start fail.',
          affectsDataFlow: false,
        },
      },
    },
  },
};

export function compileConcurrency(
  written: readonly ConcurrencyDefinition[],
  parts: PartCompiler,
): readonly ConcurrencyLimit[] {
  const limits = written.map((each, index) => {
    const { name, limit, holdWhileWaiting = false, onFull = 'queue' } = each;
    const key =
      each.key === undefined ? undefined : parts.value(['concurrency', index, 'key'], each.key);
    return Object.freeze({ name, key, limit, holdWhileWaiting, onFull });
  });
  return Object.freeze(limits);
}
