// The ways in which a flow's own keys can carry `${held}` into an error, and on from there.
// They are for the `path` evaluator, and `withNames` names their steps.

const HELD = '${held}';
const work = (more) => ({ module: 'world', operation: 'work', ...more });

export const TIMED_FLOW = {
  name: 'timed',
  timeout: '${patience}',
  steps: [{ name: 'nothing', set: {} }],
};

/** Steps that fail when `held` is text. */
export const RAISERS = {
  'a message': { fail: { message: HELD } },
  'part of a message': { fail: { code: 'NO', message: `Refused ${HELD}.` } },
  'a map in a message': {
    steps: [{ set: { box: { inside: [HELD] } } }, { fail: { message: 'Refused ${box}.' } }],
  },
  'a code': { fail: { code: HELD } },
  'part of a code': { fail: { code: `NO_${HELD}`, message: 'Refused' } },
  details: { fail: { details: HELD } },
  'a key of details': { fail: { details: { seen: HELD } } },
  'deep in details': { fail: { details: { all: [{ note: `saw ${HELD}` }] } } },
  'a list as details': { fail: { details: [1, HELD] } },
  'the value of an ordering': work({ when: { value: HELD, atLeast: 1 } }),
  'the operand of an ordering': work({ unless: { not: { value: 1, lessThan: HELD } } }),
  'an ordering in while': {
    repeat: { while: { value: HELD, atMost: 1 }, maxIterations: 1, steps: [{ set: {} }] },
  },
  'the list of in': work({ when: { all: [{ value: 1, in: HELD }] } }),
  'the flag of isSet': work({ when: { any: [{ value: 1, isSet: HELD }] } }),
  sleep: { sleep: HELD },
  timeout: work({ timeout: `${HELD}s` }),
  'retry.delay': work({ retry: { maxAttempts: 2, delay: HELD } }),
  'compensate.timeout': work({ compensate: work({ timeout: HELD }) }),
  "a sub-flow's timeout": { flow: 'timed', input: { patience: HELD } },
  concurrency: { forEach: { items: [1], concurrency: HELD, steps: [{ set: {} }] } },
};

const ERROR = { code: '${errorCode}', message: '${errorMessage}', details: '${errorDetails}' };
const IN_TEXT = '${errorPath}: ${errorCode} ${errorMessage} ${errorDetails}';
const caught = (step, steps, more) => ({ ...step, catch: [{ steps, ...more }] });

/** What may become of such a step's error. */
export const HANDLERS = {
  nothing: (step) => step,
  'set in a handler': (step) =>
    caught(step, [{ set: { why: ERROR, what: '${errorDetails.seen}' } }]),
  'a call in a handler': (step) => caught(step, [work({ input: ERROR })], { rethrow: true }),
  'text in a handler': (step) =>
    caught(step, [
      { set: { copy: '${errorDetails}' } },
      work({ input: { text: IN_TEXT, again: '(${copy})' } }),
    ]),
  'fail in a handler': (step) => caught(step, [{ fail: ERROR }]),
  'a message in a handler': (step) => caught(step, [{ fail: { message: IN_TEXT } }]),
  'an ordering in a handler': (step) =>
    caught(step, [work({ when: { value: '${errorDetails}', atLeast: '${errorCode}' } })]),
  'onError.output': (step) => ({
    ...step,
    onError: { action: 'CONTINUE', output: { reason: '${errorCode} ${errorMessage}' } },
  }),
  'finally after success': (step) => ({ set: {}, finally: [step] }),
  'finally after failure': (step) => ({ fail: { code: 'FIRST' }, finally: [step] }),
  'a race that it wins': (step) => ({ race: [step, { sleep: '1d' }] }),
  'the finally of a loser': (step) => ({
    race: [{ sleep: '1d', finally: [step] }, { set: { won: HELD } }],
  }),
  'a then': (step) => ({
    // oxlint-disable-next-line unicorn/no-thenable -- It is no function, so nothing awaits it.
    race: [{ set: { won: HELD }, then: [{ set: { kept: '${won}' } }, step] }, { sleep: '1d' }],
  }),
};

const STEP_LISTS = new Set(['', 'steps', 'race', 'then', 'finally']);

/** A copy of these steps in which each has a name. */
export function withNames(steps) {
  let count = 0;
  return JSON.parse(JSON.stringify(steps), (key, value) =>
    STEP_LISTS.has(key) ? value.map((step) => ({ name: `r${count++}`, ...step })) : value,
  );
}
