import { describe, expect, test } from '@jest/globals';
import { FlowExecutor } from '../../libs/runtime/src/index.js';
import { catalogOf, checkFiles, DECLARED, expectMarked, yaml } from './support.js';

const PATH = `${DECLARED}\nevaluator: path`;
const SET = 'CALL, output: { v: 1 }';
const DEFAULT = 'set: { v: 0 }';
const READ = 'CALL, input: { x: @v }';
const MAYBE = 'CALL, input: { x: «warning maybe-unset»@v }';
const LATER = 'CALL, input: { x: «error set-later»@v }';
const NOPE = '«error unknown-name»@nope';
const FAIL = 'fail: { code: NO }';
const EXIT = 'exit: true';
const CONTINUE = 'onError: { action: CONTINUE }';
const IS_SET = '{ value: @v, isSet: true }';
const SOMETIMES = `${SET}, when: @ok`;

const NEVER = 'name: «warning unreachable-step»never, module: m, operation: o';
const stepOf = (step) => `{ ${step.startsWith('name:') ? '' : 'STEP, '}${step} }`;
const list = (...steps) => `[${steps.map(stepOf).join(', ')}]`;
const group = (...steps) => `steps: ${list(...steps)}`;
const race = (...steps) => `race: ${list(...steps)}`;
const onWin = (...steps) => `then: ${list(...steps)}`;
const caught = (...steps) => `catch: [{ ${group(...steps)} }]`;
const lastly = (...steps) => `finally: ${list(...steps)}`;

/** Like `yaml`, but a step may bring its own name. */
const flow = (head, ...steps) => yaml(head, ...steps).replaceAll(/name: s\d+, (?=name:)/g, '');
const marked = (_title, ...steps) => expectMarked(flow(DECLARED, ...steps));
const markedWithHead = (_title, head, ...steps) =>
  expectMarked(flow(`${DECLARED}\n${head}`, ...steps));
const adviceOn = async (text) =>
  (await expectMarked(text)).map(({ message, suggestion }) => `${message} | ${suggestion}`);

describe.each([
  ['the top level', (step) => [DECLARED, step]],
  ['an alternative', (step) => [DECLARED, race(step, 'CALL')]],
  ['a then', (step) => [DECLARED, race(`CALL, ${onWin(step)}`, 'CALL')]],
  ['a handler', (step) => [DECLARED, `CALL, ${caught(step)}`]],
  ['a finally', (step) => [DECLARED, `CALL, ${lastly(step)}`]],
  ["the flow's handler", (step) => [`${DECLARED}\n${caught(step)}`, 'CALL']],
  ["the flow's finally", (step) => [`${DECLARED}\n${lastly(step)}`, 'CALL']],
])('in %s', (_, place) => {
  test.each([
    `set: { a: @id, b: ${NOPE} }`,
    `fail: { code: ${NOPE}, message: ${NOPE}, details: ${NOPE} }`,
    `fail: { details: { a: @id, b: ${NOPE} } }`,
    `CALL, when: { value: ${NOPE}, equals: ${NOPE} }`,
    `CALL, unless: { any: [${NOPE}, { not: { all: [{ value: @id, in: ${NOPE} }] } }] }`,
    `repeat: { while: { value: ${NOPE}, atMost: 3 }, maxIterations: 2, ${group('CALL')} }`,
    `sleep: ${NOPE}`,
    `CALL, timeout: ${NOPE}, retry: { maxAttempts: 2, delay: ${NOPE}, maxDelay: ${NOPE} }`,
    `CALL, onError: { action: RETRY, delay: ${NOPE} }`,
    `CALL, compensate: { module: m, operation: o, timeout: ${NOPE} }`,
    `forEach: { items: @list, concurrency: ${NOPE}, ${group('CALL')} }`,
    'module: m, operation: «error unknown-operation»p',
    'flow: «error unknown-flow»other',
    'flow: «error flow-cycle»f',
  ])('%s', (step) => expectMarked(flow(...place(step))));
});

describe('names', () => {
  test.each([
    ['set by set', DEFAULT, READ],
    ['read by the set that writes them', 'set: { v: 1, w: «error set-later»@v }'],
    ['set by every alternative', race(SET, DEFAULT), READ],
    ['set by one alternative', race(SET, 'CALL'), MAYBE],
    ['set by one alternative, over a default', DEFAULT, race(SET, 'CALL'), READ],
    ['set by one alternative and the then of the other', race(SET, `CALL, ${onWin(SET)}`), READ],
    ['set by the only alternative that goes on', race(SET, FAIL, `CALL, ${onWin(EXIT)}`), READ],
    ['set by alternatives that may all be skipped', race(SOMETIMES, `${SET}, when: @id`), MAYBE],
    ['set by alternatives of which one must run', race(SOMETIMES, `${SET}, unless: @ok`), READ],
    ['read by the then of their alternative', race(`${SOMETIMES}, ${onWin(READ)}`, 'CALL')],
    ['read by another alternative', race(SET, LATER)],
    ['read by the then of another alternative', race(SET, `CALL, ${onWin(LATER)}`)],
    ['set by a step and its handler', `${SET}, ${caught(DEFAULT)}`, READ],
    ['set by a step but not its handler', `${SET}, ${caught()}`, MAYBE],
    ['set by a handler alone', `CALL, ${caught(DEFAULT)}`, MAYBE],
    [
      'set by one of two entries',
      `${SET}, catch: [{ codes: [A], ${group(SET)} }, { steps: [] }]`,
      MAYBE,
    ],
    ['set by a step whose handler rethrows', `${SET}, catch: [{ steps: [], rethrow: true }]`, READ],
    ['set by a step whose handler fails', `${SET}, ${caught(FAIL)}`, READ],
    ['set by a step that parks', `${SET}, catch: [{ park: true }]`, READ],
    ['set by a step and its handler, which may fail', `${SET}, ${caught(SET)}, ${CONTINUE}`, MAYBE],
    ['read by the handler of the call that sets them', `${SET}, ${caught(LATER)}`],
    ['read by the handler of a block', `${group(SET, 'CALL')}, ${caught(MAYBE)}`],
    [
      'read by the handler of a block that starts with a default',
      `${group(DEFAULT, SET)}, ${caught(READ)}`,
    ],
    ['set by a finally', `CALL, ${lastly(SET)}`, READ],
    ['set by the finally of a step that may be skipped', `CALL, when: @ok, ${lastly(SET)}`, MAYBE],
    ['set by a step with a finally', `${SET}, ${lastly('CALL')}`, READ],
    ['read by the finally of the step that sets them', `${SET}, ${lastly(MAYBE)}`],
    ['read by a finally that tests them', `${SET}, ${lastly(`${READ}, when: ${IS_SET}`)}`],
    [
      'set by each case that goes on',
      `switch: { value: @id, cases: { a: ${list(SET)}, b: ${list(FAIL)} } }`,
      READ,
    ],
    [
      'left out by an empty case',
      `switch: { value: @id, cases: { a: ${list(SET)}, b: [] } }`,
      MAYBE,
    ],
  ])('%s', marked);

  const OUTPUT = 'output: { v: @v }';
  const MAYBE_OUTPUT = 'output: { v: «warning maybe-unset»@v }';
  const EARLY_EXIT = `${EXIT}, when: @ok`;

  test.each([
    ["set before an exit, for the flow's output", OUTPUT, SET, EARLY_EXIT, 'CALL'],
    ['set after an exit', MAYBE_OUTPUT, EARLY_EXIT, SET],
    ['set on the way to an exit and after it', OUTPUT, `${group(SET, EXIT)}, when: @ok`, SET],
    ['set by the finally around an exit', OUTPUT, `${group(EARLY_EXIT)}, ${lastly(SET)}`],
    ["set by the flow's finally", `${OUTPUT}\n${lastly(SET)}`, EARLY_EXIT, 'CALL'],
    ["not set by the flow's handler", `${MAYBE_OUTPUT}\n${caught()}`, SET],
    ["set by the flow's handler too", `${OUTPUT}\n${caught(DEFAULT)}`, SET],
    ["read by the flow's finally", lastly(MAYBE), SET],
    ["read by the flow's finally after a default", lastly(READ), DEFAULT, SET],
    [
      "set under the flow's CONTINUE, which a catch comes before",
      CONTINUE,
      `${SET}, ${caught(DEFAULT)}`,
      READ,
    ],
    [
      "set under the flow's CONTINUE, which gets what a catch leaves",
      CONTINUE,
      `${SET}, catch: [{ codes: [A], ${group(DEFAULT)} }]`,
      MAYBE,
    ],
    ["read by the flow's timeout", 'timeout: «error set-later»@v', SET],
    [
      "read by the flow's onError.delay, which is reported once",
      `onError: { action: RETRY, delay: ${NOPE} }`,
      'CALL',
      'CALL',
    ],
  ])('%s', markedWithHead);
});

describe("an error's names", () => {
  const ALL =
    'CALL, input: { a: @errorKind, b: @errorCode, c: @errorMessage, d: @errorDetails, e: @errorPath }';
  const OUTSIDE = 'CALL, input: { x: «error unknown-name»@errorCode }';

  test.each([
    ['are set in a handler', `CALL, ${caught(ALL)}`],
    ['are set in the blocks of a handler', `CALL, ${caught(`${race(ALL)}, ${lastly(ALL)}`)}`],
    ['end with the handler', `CALL, ${caught('CALL')}`, OUTSIDE],
    ['are not set in a finally', `CALL, ${caught()}, ${lastly(OUTSIDE)}`],
    ['leave a handler as a copy', DEFAULT, `CALL, ${caught('set: { v: @errorCode }')}`, READ],
    [
      'are fewer in onError',
      'CALL, onError: { action: STOP, output: { a: «error unknown-name»@errorPath } }',
    ],
  ])('%s', marked);

  test('come with advice when they are misspelt or misplaced', async () => {
    const misspelt = 'CALL, input: { x: «error unknown-name»@errorMesage }';
    expect(await adviceOn(flow(DECLARED, `CALL, ${caught(misspelt)}`, OUTSIDE))).toEqual([
      'Nothing sets "errorMesage", so it would be null | Did you mean "errorMessage"?',
      '"errorCode" is set only for the steps of a catch entry, so here it would be null | Copy it to another name with a set step in that entry.',
    ]);
  });

  test('are inputs like any other in a flow without handlers', () =>
    expectMarked(flow('', 'CALL, input: { x: @errorCode }')));
});

describe('conditions', () => {
  const BIG = '{ value: @id, greaterThan: 5 }';

  test.each([
    ['the same comparison', `${SET}, when: ${BIG}`, `${READ}, when: ${BIG}`],
    ['another operand', `${SET}, when: ${BIG}`, `${MAYBE}, when: { value: @id, greaterThan: 4 }`],
    [
      'the operand as text',
      `${SET}, when: { value: @id, equals: 5 }`,
      `${MAYBE}, when: { value: @id, equals: '5' }`,
    ],
    ['a write in between', `${SET}, when: ${BIG}`, 'set: { id: 9 }', `${MAYBE}, when: ${BIG}`],
    ['opposite operators', `${SET}, when: ${BIG}`, `${SET}, when: { value: @id, atMost: 5 }`, READ],
    [
      'operators that leave a gap',
      `${SET}, when: ${BIG}`,
      `${SET}, when: { value: @id, lessThan: 5 }`,
      MAYBE,
    ],
    ['not', `${SET}, when: ${BIG}`, `${SET}, when: { not: ${BIG} }`, READ],
    ['a part of all', SOMETIMES, `${READ}, when: { all: [@id, @ok] }`],
    ['a part of any', SOMETIMES, `${MAYBE}, when: { any: [@id, @ok] }`],
    ['isSet', SOMETIMES, `${READ}, when: ${IS_SET}`, `${MAYBE}, unless: ${IS_SET}`],
    ['notEquals: null', SOMETIMES, `${READ}, when: { value: @v, notEquals: null }`],
    ['a default for what is not set', SOMETIMES, `${DEFAULT}, unless: ${IS_SET}`, READ],
    ['a fail for what is not set', SOMETIMES, `${FAIL}, when: { value: @v, isSet: false }`, READ],
    ['an exit under the opposite flag', SOMETIMES, `${EXIT}, unless: @ok`, READ],
    ['an equality with what may be null', SOMETIMES, 'CALL, when: { value: @v, in: [1] }'],
    [
      'an ordering of what may be null',
      SOMETIMES,
      'CALL, when: { value: «warning maybe-unset»@v, atLeast: 1 }',
    ],
    [
      'an ordering after isSet',
      SOMETIMES,
      `CALL, when: { all: [${IS_SET}, { value: @v, atLeast: 1 }] }`,
    ],
    [
      'branches under opposite comparisons',
      `parallel: ${list(`${SET}, when: ${BIG}`, `${SET}, unless: ${BIG}`)}`,
    ],
  ])('follow %s', marked);

  test.each([
    '{ value: «error invalid-condition»amount, greaterThan: 5 }',
    "{ value: «error invalid-condition»'#${id}', atMost: 5 }",
    '{ value: «error invalid-condition»null, atMost: @id }',
    '{ value: @id, atMost: «error invalid-value»null }',
    '{ value: @id, atMost: «error invalid-value»[1] }',
    '{ value: «warning not-a-placeholder»status, equals: paid }',
    '{ value: paid, equals: @id }',
    '{ value: paid, in: @list }',
    '{ value: @id, in: «error not-a-placeholder»list }',
    '{ value: @id, isSet: «error not-a-placeholder»yes }',
    '{ all: [«error not-a-placeholder»ok] }',
    "{ value: «error invalid-placeholder»'${id', equals: 1 }",
    '{ value: @id, «error unknown-key»greaterThen: 1 }',
    '«error invalid-value»{ value: @id, atLeast: 1, atMost: 2 }',
  ])('when: %s', (condition) => expectMarked(flow(PATH, `CALL, when: ${condition}`)));

  test.each([
    ['in', 'Write a list such as [a, b]'],
    ['isSet', 'Write true or false.'],
  ])('say what %s takes in place of text', async (operator, text) => {
    const when = `when: { value: @id, ${operator}: «error not-a-placeholder»yes }`;
    expect(await adviceOn(flow(DECLARED, `CALL, ${when}`))).toEqual([
      expect.stringContaining(text),
    ]);
  });

  test('name the placeholder that was probably meant', async () => {
    const when = 'when: { value: «error invalid-condition»amount, greaterThan: 5 }';
    expect(await adviceOn(flow(DECLARED, `CALL, ${when}`))).toEqual([
      'greaterThan cannot order the text "amount" against the number 5, so this condition always fails | Did you mean "${amount}"?',
    ]);
  });
});

describe('durations', () => {
  test.each([
    'sleep: 1h30m',
    'sleep: «error invalid-value»5',
    'sleep: «error invalid-value»5 minutes',
    'sleep: «error invalid-value»30m1h',
    'sleep: { millis: «error not-a-placeholder»5s }',
    'CALL, timeout: «error invalid-value»0s',
    'CALL, timeout: «error invalid-value»id',
    'CALL, timeoutMillis: 5, «error conflicting-keys»timeout: 5s',
    'CALL, retry: { maxAttempts: 2, delayMillis: 5, «error conflicting-keys»delay: 5s }',
    'CALL, timeoutMillis: «error invalid-value»@id',
    `forEach: { items: @list, concurrency: «error invalid-value»many, ${group('CALL')} }`,
  ])('%s', (step) => expectMarked(flow(DECLARED, step)));

  test('may not be null', () => marked('', SOMETIMES, 'CALL, timeout: «warning maybe-unset»@v'));

  test.each(['sleep', 'CALL, timeout'])(
    '%s may be spelt in parts under path alone',
    async (key) => {
      await expectMarked(flow(PATH, `${key}: '\${id}d'`));
      const [advice] = await adviceOn(flow(DECLARED, `${key}: «error not-a-placeholder»'\${id}d'`));
      expect(advice).toContain('Add "evaluator: path" to the flow.');
    },
  );
});

describe('a step', () => {
  test.each([
    ['after fail, and only the first', FAIL, NEVER, 'CALL'],
    ['after exit', EXIT, NEVER],
    ['after a group that fails', group('CALL', FAIL), NEVER],
    ['after a branch that fails', `parallel: ${list('CALL', FAIL)}`, NEVER],
    [
      'after cases that all end',
      `switch: { value: @id, cases: { a: ${list(FAIL)} }, default: ${list(EXIT)} }`,
      NEVER,
    ],
    ['after alternatives that all end', race(FAIL, `CALL, ${onWin(EXIT)}`), NEVER],
    ['in the then of an alternative that fails', race(`${FAIL}, ${onWin(NEVER)}`, 'CALL')],
    ['after a rethrown fail', `${FAIL}, catch: [{ steps: [], rethrow: true }]`, NEVER],
    ['after a finally that fails', `CALL, ${lastly(FAIL)}`, NEVER],
    ['after fail in a handler', `CALL, ${caught(FAIL, NEVER)}`, 'CALL'],
  ])('is unreachable %s', marked);

  test.each([
    ['a fail under a condition', `${FAIL}, when: @ok`],
    ['a fail that is caught', `${group(FAIL)}, ${caught()}`],
    ['a fail under CONTINUE', `${FAIL}, ${CONTINUE}`],
    ['a fail in a forEach, which may have no items', `forEach: { items: @list, ${group(FAIL)} }`],
    ['an alternative that fails', race(FAIL, 'CALL')],
    ['alternatives that may all be skipped', race(`${FAIL}, when: @ok`)],
    ['an exit that an error may come before', `${group('CALL', EXIT)}, ${CONTINUE}`],
  ])('is reachable after %s', (title, step) => marked(title, step, 'CALL'));

  test('is reachable in the finally of a fail', () =>
    marked('', `${FAIL}, ${lastly('CALL', 'CALL')}`));

  test('that is unreachable names the step before it', async () => {
    expect(await adviceOn(flow(DECLARED, EXIT, NEVER))).toEqual([
      'Step "never" never runs, because step "s0" always exits | Remove it, or put the fail or exit under a condition.',
    ]);
  });
});

test.each(
  [
    ['', '!codes: [A]'],
    ['codes: [A]', ''],
    ['codes: [A, B]', '!codes: [B]', 'codes: [B, C]'],
    ['codes: [A]', 'codes: [B]', '!codes: [A, B]'],
    ['kinds: [business]', '!codes: [A], kinds: [business]', 'codes: [A]'],
    ['codes: [A], kinds: [system]', 'codes: [A]', 'kinds: [system]'],
    ['kinds: [business, system]', 'kinds: [stepExecution]', '!'],
    ['kinds: [business, system]', ''],
  ].map((filters) => [filters]),
)('of the catch entries %j, earlier ones hide those with "!"', async (filters) => {
  const entries = filters.map((filter) =>
    `{ steps: [], ${filter} }`.replace(/(.*)!/, '«warning unreachable-catch»$1'),
  );
  const written = `catch: [${entries.join(', ')}]`;
  await expectMarked(flow(DECLARED, `CALL, ${written}`));
  await expectMarked(flow(`${DECLARED}\n${written}`, 'CALL'));
});

describe('a catch of FLOW_TIMEOUT', () => {
  const entry = (mark = '') => `catch: [{ codes: [NO, ${mark}FLOW_TIMEOUT], steps: [] }]`;
  const TIMED = `${DECLARED}\ntimeout: 1s`;

  test("is reported where only the flow's own deadline could give it", async () => {
    const reported = entry('«warning unreachable-catch»');
    await expectMarked(flow(`${TIMED}\n${reported}`, `CALL, ${reported}`));
  });

  test('is not reported around a sub-flow', async () => {
    const caller = flow(`${TIMED}\n${entry()}`, `flow: g, ${entry()}`);
    await expectMarked([caller, flow('name: g\ntimeout: 1s', 'CALL')]);
  });
});

describe('a commit in concurrent steps', () => {
  const CHARGE = 'CALL, compensate: { module: m, operation: o }';
  const SHIP = 'CALL, commit: true';
  const NARROW = 'CALL, commit: «warning narrow-commit»true';
  const each = (...steps) => `forEach: { items: @list, ${group(...steps)} }`;

  test.each([
    ['leaves a call before a race', CHARGE, race(NARROW, 'sleep: 1s')],
    ['leaves one before a parallel', group(CHARGE), group(`parallel: ${list(NARROW, 'CALL')}`)],
    ['leaves one before a loop', CHARGE, each(group(NARROW))],
    ['leaves one in an outer item', each(CHARGE, race(NARROW, 'CALL'))],
    ['covers a call of its item', CHARGE, each(CHARGE, SHIP)],
    ['has nothing before it', race(SHIP, 'CALL'), CHARGE],
    ['follows another commit', CHARGE, SHIP, race(SHIP, 'CALL')],
    ['is in a block that commits', CHARGE, `${race(SHIP, 'CALL')}, commit: true`],
    ['is in a then', CHARGE, race(`CALL, ${onWin(SHIP)}`, 'CALL')],
  ])('that %s', marked);
});

test.each([
  [
    '{ value: @id, atLeast: «error invalid-value»null }',
    'when.atLeast must be a number, text or a placeholder, but is null',
  ],
  ['{ «error unknown-key»and: [@ok] }', 'Did you mean "all"?'],
  ['{ not: { «error unknown-key»or: [@ok] } }', 'Did you mean "any"?'],
])('the condition %s gets one finding that names the mistake', async (when, advice) => {
  expect(await adviceOn(flow(DECLARED, `CALL, when: ${when}`))).toEqual([
    expect.stringContaining(advice),
  ]);
});

test("a signal's schema has to let a map through", async () => {
  const signals = 'a: { type: «error invalid-schema»string }, b: { type: [object, string] }';
  await expectMarked(flow(`${DECLARED}\nsignals: { ${signals} }`, 'CALL'));
});

describe('signals', () => {
  const BY = 'type: object, required: [by], properties: { by: {}, note: {} }';
  const SIGNALS = `signals: { open: { ${BY} }, closed: { ${BY}, additionalProperties: false }, any: {} }`;
  const wait = (signal, read = 1) => `waitFor: { signal: ${signal} }, output: { v: ${read} }`;

  test.each([
    wait('open', '@by'),
    wait('closed', '@note'),
    wait('any', '@whatever'),
    wait('open', '«warning unknown-output»@bye'),
    wait('closed', '«error unknown-output»@bye'),
    wait('«error unknown-signal»opne'),
    wait('«error unread-placeholder»@id'),
    race(wait('«error unknown-signal»other')),
  ])('%s', (step) => expectMarked(flow(`${PATH}\n${SIGNALS}`, step)));

  test('suggest the name that was meant', async () => {
    const steps = [
      wait('«error unknown-signal»opne'),
      wait('closed', '«error unknown-output»@nots'),
    ];
    expect(await adviceOn(flow(`${PATH}\n${SIGNALS}`, ...steps))).toEqual([
      'The flow\'s signals do not declare "opne" | Did you mean "open"?',
      'The signal "closed" has no output "nots" | Did you mean "note"?',
    ]);
  });

  test.each([
    [
      'a schema that is wrong',
      'signals: { «error invalid-schema»go: { type: text } }',
      wait('go', '@by'),
    ],
    [
      'a key that looks secret',
      'signals: { go: { properties: { «warning unmasked-secret»password: {} } } }',
      wait('go'),
    ],
    ['none, where any name may be waited for', '', wait('go', '@by')],
  ])('with %s', markedWithHead);

  test('of a caller do not bind its sub-flow', () =>
    expectMarked([flow(SIGNALS, 'flow: g'), flow('name: g', wait('other'))]));

  test('may not be waited for in a finally, through any number of sub-flows', async () => {
    const refused = lastly('flow: «error misplaced-key»g');
    const [advice] = await adviceOn([
      flow(
        refused,
        `flow: g, ${caught('flow: g')}`,
        `CALL, ${lastly(group('flow: «error misplaced-key»h'), 'flow: i')}`,
      ),
      flow('name: g', 'flow: h'),
      flow('name: h', `CALL, ${caught('name: approval, waitFor: { signal: go }')}`),
      flow('name: i', 'sleep: 1s'),
    ]);
    expect(advice).toContain(
      'may not wait for a signal, but its flow leads to the waitFor "approval"',
    );
  });
});

test.each([
  `CALL, «error misplaced-key»${onWin('CALL')}`,
  race(group(`CALL, «error misplaced-key»${onWin('CALL')}`)),
  race(`«error misplaced-key»${EXIT}`),
  `parallel: ${list(`«error misplaced-key»${EXIT}`)}`,
  `parallel: ${list(race(`CALL, ${onWin(`«error misplaced-key»${EXIT}`)}`))}`,
  `forEach: { items: @list, ${group(`CALL, ${caught(`«error misplaced-key»${EXIT}`)}`)} }`,
  `CALL, ${lastly(`«error misplaced-key»${EXIT}`)}`,
  `CALL, ${lastly(group('«error misplaced-key»waitFor: { signal: go }'))}`,
  'exit: «error invalid-value»false',
  'race: «error invalid-value»[]',
  'set: «error invalid-value»[1]',
  "set: { «error unread-placeholder»'${id}': 1 }",
  'fail: «error invalid-value»NO',
  'fail: { «error unknown-key»reason: NO }',
  "fail: { message: «warning embedded-placeholder»'No ${id}' }",
  `${FAIL}, «error unknown-key»retry: { maxAttempts: 2 }`,
  'CALL, commit: «error invalid-value»@ok',
  'CALL, catch: «error invalid-value»{ steps: [] }',
  'CALL, catch: [«error invalid-value»{ codes: [A] }]',
  'CALL, catch: [«error invalid-value»{ steps: [], park: true }]',
  'CALL, catch: [{ rethrow: true, «error conflicting-keys»park: true }]',
  'CALL, catch: [{ kinds: [«error invalid-value»fatal], steps: [] }]',
  'CALL, catch: [{ codes: [«error unread-placeholder»@id], steps: [] }]',
  `CALL, catch: [«error invalid-value»park, { ${group('module: «error unknown-module»n, operation: o')} }]`,
  `CALL, catch: [{ codes: «error invalid-value»A, steps: [] }, { codes: [B], steps: [] }]`,
  `CALL, when: { all: [«error invalid-value»5, «error not-a-placeholder»ok] }`,
  `name: twice, CALL, ${lastly('name: «error duplicate-step»twice, CALL')}`,
])('misuse: %s', (step) => expectMarked(flow(DECLARED, step)));

test.each([
  ['a step', { steps: [{ name: 'a', flow: 'parks' }] }, 'Step "b" has park'],
  [
    'the flow',
    { steps: [{ name: 'a', set: {} }], catch: [{ park: true }] },
    'The flow "f" has park',
  ],
])('park on %s is no finding, but execute refuses it', async (_, parts, text) => {
  const parks = { name: 'parks', steps: [{ name: 'b', set: {}, catch: [{ park: true }] }] };
  const flows = [{ name: 'f', ...parts }, parks];
  expect(
    await checkFiles(
      flows.map((each) => JSON.stringify(each)),
      { strict: true },
    ),
  ).toEqual([]);
  const executor = new FlowExecutor({ flows, invoker: { invoke() {} } });
  await expect(executor.execute('f')).rejects.toThrow(
    `${text}, which only a durable run can honour`,
  );
});

test('an expense approval with every key passes under strict', async () => {
  const text = `name: expense
signals:
  approve: { type: object, required: [by], properties: { by: { type: string } } }
  reject: {}
steps:
  - { name: init, set: { approver: nobody } }
  - name: review
    when: { value: '\${amount}', greaterThan: 500 }
    race:
      - { name: approved, waitFor: { signal: approve }, output: { approver: '\${by}' } }
      - name: rejected
        waitFor: { signal: reject }
        then: [{ name: refuse, fail: { code: REJECTED, message: The manager said no } }]
      - name: overdue
        steps:
          - { name: patience, sleep: 2d }
          - { name: remind, module: mail, operation: remind }
          - { name: grace, sleep: 3d }
        then: [{ name: giveUp, exit: true }]
  - name: pay
    module: bank
    operation: pay
    timeout: 5s
    commit: true
    catch:
      - { codes: [ACCOUNT_CLOSED], steps: [{ name: tell, module: mail, operation: closed }] }
      - { kinds: [system], park: true }
    finally: [{ name: unlock, module: bank, operation: unlock }]
`;
  const moduleResolver = catalogOf({
    mail: { remind: {}, closed: {} },
    bank: { pay: {}, unlock: {} },
  });
  expect(await checkFiles([text], { moduleResolver, strict: true })).toMatchObject([
    { severity: 'info', message: 'The flow "expense" needs these inputs: amount' },
  ]);
});
