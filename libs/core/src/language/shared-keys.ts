import { CONDITION } from './condition.js';
import { HANDLER_KEYS } from './handlers.js';
import { ANY_MAP, BOOLEAN, DURATION, MILLIS, NAME, POSITIVE_DURATION } from './rules.js';
import { POSITIVE_INTEGER, STEPS, TEXT } from './rules.js';
import type { Key, Keys, ObjectRule, Rule } from './rules.js';

// Keys that several kinds of step take, or both a step and a flow.

const NO_BLOCK_RETRY = 'retrying a block would repeat calls that had succeeded';

/** Gives each key that ends in `Millis` its twin, which takes a duration such as `30s`. */
export function withDurationTwins(rule: ObjectRule): ObjectRule {
  const originals = Object.entries(rule.optional ?? {}).filter(([name]) => name.endsWith('Millis'));
  const twinName = (name: string) => name.slice(0, -'Millis'.length);
  const twins = originals.map(([name, key]): [string, Key] => [
    twinName(name),
    {
      ...key,
      rule: key.rule === MILLIS ? DURATION : POSITIVE_DURATION,
      description: `${key.description} A duration such as 30s, or a placeholder.`,
    },
  ]);
  return {
    ...rule,
    optional: { ...rule.optional, ...Object.fromEntries(twins) },
    notTogether: originals.map(([name]) => [name, twinName(name)]),
  };
}

const RETRY = withDurationTwins({
  type: 'object',
  id: 'retry',
  required: {
    maxAttempts: {
      rule: POSITIVE_INTEGER,
      description: 'How many attempts in all, the first included.',
      affectsDataFlow: false,
    },
  },
  optional: {
    delayMillis: {
      rule: MILLIS,
      description: 'The wait before the second attempt: none unless given.',
      affectsDataFlow: false,
    },
    multiplier: {
      rule: { type: 'number', expected: 'a number, 1 or more', min: 1 },
      description: 'Each wait is this many times the one before.',
      affectsDataFlow: false,
    },
    maxDelayMillis: { rule: MILLIS, description: 'The longest wait.', affectsDataFlow: false },
    jitter: {
      rule: { type: 'number', expected: 'a number from 0 to 1', min: 0, max: 1 },
      description: 'The share of each wait, from 0 to 1, that may be taken off it.',
      affectsDataFlow: false,
    },
  },
});

/** The optional keys of whatever makes attempts that can fail or time out. */
export const ATTEMPT_KEYS: Keys = {
  retry: {
    rule: RETRY,
    description: 'Tries again after a system error. A business error is never retried.',
    whenMisplaced: `Only a call or a waitFor takes it: ${NO_BLOCK_RETRY}.`,
    affectsDataFlow: false,
  },
  timeoutMillis: {
    rule: POSITIVE_INTEGER,
    description: 'How long each attempt may take.',
    whenMisplaced: 'Only a call, a waitFor or a whole flow takes it.',
    affectsDataFlow: false,
  },
};

const ERROR_OUTPUT: Key = {
  rule: ANY_MAP,
  description:
    'Merged into the context on failure. It can read ${errorKind}, ${errorMessage} and ${errorCode}.',
};

export const LEAF_ON_ERROR = withDurationTwins({
  type: 'object',
  id: 'onError',
  required: {
    action: {
      rule: {
        type: 'keyword',
        expected: 'STOP, CONTINUE or RETRY',
        words: ['STOP', 'CONTINUE', 'RETRY'],
      },
      description: 'STOP fails, CONTINUE goes to the next step, RETRY makes one more attempt.',
    },
  },
  optional: {
    delayMillis: { rule: MILLIS, description: 'The wait before RETRY.', affectsDataFlow: false },
    output: ERROR_OUTPUT,
  },
});

const BLOCK_ON_ERROR: Rule = {
  type: 'object',
  id: 'blockOnError',
  required: {
    action: {
      rule: {
        type: 'keyword',
        expected: `STOP or CONTINUE (${NO_BLOCK_RETRY})`,
        words: ['STOP', 'CONTINUE'],
      },
      description:
        "STOP passes the error on. CONTINUE undoes the block's calls and goes to the next step.",
    },
  },
  optional: { output: ERROR_OUTPUT },
};

export const STEP_NAME: Key = { rule: NAME, description: 'Unique within the flow.' };

export const DESCRIPTION: Key = {
  rule: TEXT,
  description: 'Text for readers.',
  affectsDataFlow: false,
};

const STEP_KEYS: Keys = {
  description: DESCRIPTION,
  when: {
    rule: CONDITION,
    description: 'A placeholder or a condition. The step is skipped unless it is true.',
  },
  unless: {
    rule: CONDITION,
    description: 'A placeholder or a condition. The step is skipped if it is true.',
  },
};

/** The optional keys of every leaf. */
export const LEAF_KEYS: Keys = {
  ...STEP_KEYS,
  onError: {
    rule: LEAF_ON_ERROR,
    description:
      "What to do when the step has failed and retry is used up. Replaces the flow's onError.",
  },
};

/** The optional keys of every block. */
export const BLOCK_KEYS: Keys = {
  ...STEP_KEYS,
  onError: {
    rule: BLOCK_ON_ERROR,
    description: 'What to do with an error that comes out of this block.',
  },
};

/** More optional keys of every step. Messages list them after those of its kind. */
export const ENDING_KEYS: Keys = {
  ...HANDLER_KEYS,
  commit: {
    rule: BOOLEAN,
    description: 'The point of no return: once this step succeeds, no call up to here is undone.',
    affectsDataFlow: false,
  },
  // oxlint-disable-next-line unicorn/no-thenable -- It is no function, so nothing awaits it.
  then: { rule: STEPS, description: 'For an alternative of a race: the steps to run if it wins.' },
};
