import { describe, expect, test } from '@jest/globals';
import { checkFiles, DECLARED, expectMarked, yaml } from './support.js';

const NOPE = '«error unknown-name»@nope';
const RATE = 'limit: 1, per: 1s';
const CHILD = yaml(
  'name: kid\ninputSchema: { required: [n], properties: { n: {} } }\noutput: { total: @n }',
  'CALL',
);
const adviceOn = async (texts) =>
  (await expectMarked(texts)).map(({ message, suggestion }) => `${message} | ${suggestion}`);

describe('reads', () => {
  test.each([
    `CALL, rateLimit: { key: ${NOPE}, ${RATE} }`,
    `CALL, rateLimit: { key: «error set-later»@v, ${RATE} }, output: { v: 1 }`,
    `CALL, rateLimit: { key: @id, ${RATE} }`,
    `CALL, rateLimit: { key: a-fixed-key, ${RATE} }`,
    `CALL, rateLimit: { name: «error unread-placeholder»@id, ${RATE} }`,
    `run: { flow: kid, id: ${NOPE} }, input: { n: ${NOPE} }`,
    "run: { flow: kid, id: «warning embedded-placeholder»'kid-${id}' }, input: { n: 1 }",
    `continueAs: { input: { id: ${NOPE} } }`,
  ])('%s', (step) => expectMarked([yaml(DECLARED, step), CHILD]));

  test('a concurrency key reads only the input', () =>
    expectMarked(
      yaml(
        `name: f\n${DECLARED}\nconcurrency: [{ key: @id, limit: 1 }, { key: «error unknown-name»@v, limit: 1 }, { name: «error unread-placeholder»@id, key: ${NOPE}, limit: 1 }]`,
        'set: { v: 1 }',
      ),
    ));

  test('without a schema, the keys are needed inputs', async () => {
    const text = yaml(
      'concurrency: [{ key: @tenant, limit: 1 }]',
      `CALL, rateLimit: { key: @account, ${RATE} }`,
    );
    expect(await checkFiles([text])).toMatchObject([
      { message: 'The flow "f" needs these inputs: tenant, account' },
    ]);
  });
});

describe('a child', () => {
  test.each([
    'run: { flow: «error unknown-flow»kids }',
    'run: { flow: «error unknown-flow»@id }',
    'run: { flow: kid }, «error missing-input»input: {}',
    'run: { flow: kid }, input: { n: 1, «error unknown-input»other: 2 }',
    'run: { flow: kid }, input: { n: 1 }, output: { a: @total, b: «error unknown-output»@runId }',
    'run: { flow: kid, wait: false }, input: { n: 1 }, output: { a: «error unknown-output»@total, b: @runId }',
  ])('%s', (step) => expectMarked([yaml(DECLARED, step), CHILD]));

  test('may lead back to its parent, and is still compared with what it needs', () =>
    expectMarked([
      yaml('name: a', 'run: { flow: b }, «warning missing-input»input: { other: @x }'),
      yaml('name: b', 'run: { flow: a }, «warning missing-input»input: { other: @y }'),
      yaml('name: c', 'run: { flow: c }, when: @more, input: { more: false }'),
    ]));

  test('whose step is unreadable is not held against its parent', () =>
    expectMarked([
      yaml(DECLARED, 'run: { flow: kid }, output: { a: @total }'),
      yaml('name: kid', 'CALL, «error unknown-key»outptu: { a: 1 }'),
    ]));

  test("may fail with FLOW_TIMEOUT, which is not the parent's own", () =>
    expectMarked([
      yaml(
        `${DECLARED}\ntimeout: 1h`,
        'run: { flow: kid }, input: { n: 1 }, catch: [{ codes: [FLOW_TIMEOUT], steps: [{ CALL }] }]',
      ),
      CHILD,
    ]));
});

describe('continueAs', () => {
  test("is compared with the flow's own schema or needs", () =>
    expectMarked([
      yaml(
        'name: a\ninputSchema: { required: [cursor], properties: { cursor: {} } }',
        'continueAs: { «error missing-input»input: { «error unknown-input»page: 1 } }',
      ),
      yaml(
        'name: b',
        'CALL, input: { a: @cursor }',
        'continueAs: { «warning missing-input»input: {} }',
      ),
    ]));

  test('ends its path', async () => {
    const text = yaml(DECLARED, 'continueAs: {}', 'CALL');
    expect(await adviceOn(text.replace('s1', '«warning unreachable-step»s1'))).toEqual([
      'Step "s1" never runs, because step "s0" always begins the next generation | Remove it, or put the continueAs under a condition.',
    ]);
  });

  test.each([
    ['parallel: [STEP_, { CALL }]', 'inside parallel'],
    ['forEach: { items: @list, steps: [STEP_] }', 'inside forEach'],
    ['race: [STEP_, { CALL }]', 'inside race'],
    ['CALL, finally: [STEP_]', 'inside finally'],
  ])('cannot stand in %s', async (block, where) => {
    const step = block.replace('STEP_', '{ STEP, «error misplaced-key»continueAs: {} }');
    const [{ message }] = await expectMarked(yaml(DECLARED, step));
    expect(message).toContain(`has continueAs, which cannot stand ${where}`);
  });

  test.each([
    'race: [{ CALL, then: [{ STEP, continueAs: {} }] }, { CALL }]',
    'CALL, catch: [{ steps: [{ STEP, continueAs: {} }] }]',
  ])('may stand in %s', (step) => expectMarked(yaml(DECLARED, step)));
});

test.each([
  ['continueAs', yaml('name: kid', 'continueAs: {}')],
  ['concurrency', yaml('name: kid\nconcurrency: [{ limit: 1 }]', 'CALL')],
])('a flow with %s is refused as a sub-flow', async (key, kid) => {
  const [{ message }] = await expectMarked([yaml('', 'flow: «error misplaced-key»kid'), kid]);
  expect(message).toContain(`that flow has ${key}, which acts on a whole run`);
});

describe('a place that the parent holds', () => {
  const HELD = 'name: crm, key: @id, limit: 2, holdWhileWaiting: true';
  const parent = (limit, ...steps) => yaml(`name: f\nconcurrency: [{ ${limit} }]`, ...steps);
  const kid = yaml('name: kid\nconcurrency: [{ name: crm, key: @who, limit: 2 }]', 'CALL');
  const DEADLOCK = '«error concurrency-deadlock»';

  test('is an error when the child is certain to need it', async () => {
    const step = `run: { flow: ${DEADLOCK}kid }, input: { who: @id }`;
    expect(await adviceOn([parent(HELD, step), kid])).toEqual([
      'Step "s0" waits for a run of "kid", which needs the place that this flow holds under the concurrency limit "crm" | Give the two different limits, drop holdWhileWaiting, or write wait: false.',
    ]);
  });

  test.each([
    `run: { flow: ${DEADLOCK}between }, input: { x: @id }`,
    `flow: ${DEADLOCK}between, input: { x: @id }`,
  ])('also through %s', (step) =>
    expectMarked([
      parent(HELD, step),
      yaml('name: between', 'run: { flow: kid }, input: { who: @x }'),
      kid,
    ]),
  );

  test('also when a flow runs itself', () =>
    expectMarked(parent('limit: 5, holdWhileWaiting: true', `run: { flow: ${DEADLOCK}f }`)));

  test.each([
    ['it is not held', HELD.replace('true', 'false'), 'run: { flow: kid }, input: { who: @id }'],
    ['nobody waits', HELD, 'run: { flow: kid, wait: false }, input: { who: @id }'],
    ['the key is another', HELD, 'run: { flow: kid }, input: { who: @other }'],
    ['the key has changed', HELD, 'set: { id: 1 }', 'run: { flow: kid }, input: { who: @id }'],
    ['the name is another', HELD.replace('crm', 'erp'), 'run: { flow: kid }, input: { who: @id }'],
  ])('is none when %s', (_, limit, ...steps) => expectMarked([parent(limit, ...steps), kid]));
});

test('one name with different numbers is a warning', async () => {
  const OTHER = '«warning conflicting-limit»';
  const advice = await adviceOn([
    yaml(
      'name: a\nconcurrency: [{ name: crm, limit: 2 }, { name: crm, key: @x, limit: 1 }]',
      'CALL, rateLimit: { name: crm, limit: 10, per: 1s }',
      'CALL, rateLimit: { name: crm, limit: 600, per: 1m }',
      'CALL, rateLimit: { name: crm, key: @x, limit: 1, per: 1s }',
      'CALL, rateLimit: { limit: 3, per: 1s }',
    ),
    yaml(
      `name: b\nconcurrency: [{ name: crm, limit: ${OTHER}3 }]`,
      `CALL, rateLimit: { name: crm, limit: ${OTHER}10, per: 1s, burst: 5 }`,
      'CALL, rateLimit: { limit: 4, per: 1s }',
    ),
  ]);
  expect(advice.map((each) => each.split(' | ')[0])).toEqual([
    'The concurrency limit "crm" is 3 here, but 2 in the flow "a"',
    'The rate limit "crm" is 10 per 1s with a burst of 5 here, but 10 per 1s in the flow "a"',
  ]);
});

describe('secrets', () => {
  const vault = yaml(
    'name: vault\nsensitive: [iban]\noutput: { account: @iban, n: 1 }',
    'set: { iban: 1 }',
  );

  test("in a child's id, also under another name", () =>
    expectMarked([
      yaml(
        'sensitive: [iban]',
        'set: { copy: @iban }',
        'run: { flow: kid, id: «warning secret-in-id»@copy }, input: { n: @iban }',
        'run: { flow: kid, id: @order }, input: { n: 1 }',
      ),
      CHILD,
    ]));

  test("in a child's output, unless the parent masks them too or does not wait", async () => {
    const advice = await adviceOn([
      yaml('name: a', 'run: { flow: «warning unmasked-secret»vault }'),
      yaml('name: b\nsensitive: [account]', 'run: { flow: vault }'),
      yaml('name: c', 'run: { flow: vault, wait: false }'),
      vault,
    ]);
    expect(advice).toEqual([
      `The output "account" is a secret in the flow "vault", but would be shown in this flow's logs and traces | Add it to this flow's sensitive list.`,
    ]);
  });

  test("written as a limiter's key", () =>
    expectMarked(
      yaml(
        '',
        `CALL, rateLimit: { key: «warning literal-credential»sk_live_${'a1B2'.repeat(6)}, ${RATE} }`,
      ),
    ));
});

test.each([
  ['concurrency: 2', 'CALL', 'concurrency must be a list of limits, such as [{ limit: 2 }]'],
  ['concurrency: [{ limit: 0 }]', 'CALL', '[0].limit must be a whole number, 1 or more'],
  ['concurrency: [{ limit: 1, onFull: drop }]', 'CALL', '[0].onFull must be queue or reject'],
  ['concurrency: [{ key: @id }]', 'CALL', 'concurrency[0] lacks the required key "limit"'],
  ['', 'CALL, rateLimit: { limit: 10 }', 'rateLimit lacks the required key "per"'],
  ['', 'CALL, rateLimit: { limit: 1, per: @p }', 'rateLimit.per must be a duration'],
  ['', 'CALL, rateLimit: { limit: 1, per: 0s }', 'at least 1ms, but is the text "0s"'],
  ['', `CALL, rateLimit: { ${RATE}, brust: 2 }`, 'Did you mean "burst"?'],
  ['', `sleep: 1s, rateLimit: { ${RATE} }`, 'Only a call takes it.'],
  ['', 'run: f', 'run must be a map with the keys flow, id, wait'],
  ['', 'run: { flow: f, input: {} }', 'run does not take the key "input"'],
  ['', 'run: { flow: f }, compensate: { module: m, operation: o }', 'Only a call takes it'],
  ['', 'continueAs: true', 'continueAs must be a map'],
  ['', 'continueAs: {}, input: {}', 'steps[0] does not take the key "input"'],
])('the grammar refuses %s %s', async (head, step, advice) => {
  const errors = (await checkFiles([yaml(head, step)])).filter((each) => each.severity === 'error');
  expect(errors.map(({ message, suggestion }) => `${message} ${suggestion}`)).toEqual([
    expect.stringContaining(advice),
  ]);
});
