import { describe, expect, test } from '@jest/globals';
import { FlowDefinitionException } from '../../libs/core/src/index.js';
import { FlowVerifier } from '../../libs/analysis/src/index.js';
import { catalogOf, checkFiles, DECLARED, expectMarked, yaml } from './support.js';

const PATH = `${DECLARED}\nevaluator: path`;
const SET = 'CALL, output: { v: 1 }';
const READ = 'CALL, input: { x: @v }';
const MAYBE = 'CALL, input: { x: «warning maybe-unset»@v }';
const NOPE = '«error unknown-name»@nope';
const repeat = (steps) => `repeat: { while: @ok, maxIterations: 9, steps: [${steps}] }`;

const BLOCKS = {
  group: (step) => `steps: [{ ${step} }]`,
  case: (step) => `switch: { value: @id, cases: { a: [{ ${step} }] } }`,
  default: (step) => `switch: { value: @id, cases: {}, default: [{ ${step} }] }`,
  repeat: (step) => repeat(`{ ${step} }`),
  parallel: (step) => `parallel: [{ ${step} }]`,
  forEach: (step) => `forEach: { items: @list, steps: [{ ${step} }] }`,
};

describe.each([
  ['the top level', (step) => step],
  ...Object.entries(BLOCKS).map(([kind, wrap]) => [kind, (step) => wrap(`STEP, ${step}`)]),
])('in %s', (_, wrap) => {
  test.each([
    `CALL, input: { x: ${NOPE} }`,
    `CALL, when: ${NOPE}, unless: ${NOPE}`,
    `CALL, onError: { action: STOP, output: { a: @errorCode, b: ${NOPE} } }`,
    `sleep: { millis: ${NOPE} }`,
    `sleep: { until: ${NOPE} }`,
    `waitFor: { signal: go, key: ${NOPE} }`,
    `switch: { value: ${NOPE}, cases: {} }`,
    `repeat: { while: ${NOPE}, maxIterations: 2, steps: [{ CALL }] }`,
    `forEach: { items: ${NOPE}, steps: [{ CALL }], collect: { a: @item, b: ${NOPE} } }`,
    'module: «error unknown-module»n, operation: o',
    'CALL, compensate: { module: m, operation: «error unknown-operation»p }',
    `flow: «error unknown-flow»other, input: { x: ${NOPE} }`,
    'flow: «error flow-cycle»f',
  ])('%s', (step) => expectMarked(yaml(DECLARED, wrap(step))));
});

test.each([
  ['set later', DECLARED, 'CALL, input: { x: «error set-later»@v }', SET],
  ['set later, with no schema', '', 'CALL, input: { x: «warning set-later»@v }', SET],
  [
    'set by a sibling branch',
    DECLARED,
    `parallel: [{ ${SET} }, { CALL, input: { x: «error set-later»@v } }]`,
  ],
  ['not collected', DECLARED, BLOCKS.forEach(SET), 'CALL, input: { x: «error not-collected»@v }'],
  [
    'a slip, with no schema',
    '',
    'CALL, output: { total: 1 }',
    'CALL, input: { x: «warning unknown-name»@totla }',
  ],
  ["the flow's output", `${DECLARED}\noutput: { x: ${NOPE} }`, 'CALL'],
  ["the flow's handler", `${DECLARED}\nonError: { action: STOP, output: { x: ${NOPE} } }`, 'CALL'],
  ['set under when', DECLARED, `${SET}, when: @ok`, MAYBE],
  [
    'set in one case',
    DECLARED,
    `switch: { value: @id, cases: { a: [{ ${SET} }] }, default: [] }`,
    MAYBE,
  ],
  ['CONTINUE with no fallback', DECLARED, `${SET}, onError: { action: CONTINUE }`, MAYBE],
  ["the flow's CONTINUE", `${DECLARED}\nonError: { action: CONTINUE }`, SET, MAYBE],
  ["a block's CONTINUE", DECLARED, `steps: [{ ${SET} }], onError: { action: CONTINUE }`, MAYBE],
  [
    'a condition that changed',
    DECLARED,
    `${SET}, when: @ok`,
    'CALL, output: { ok: true }',
    `${MAYBE}, when: @ok`,
  ],
  [
    'a condition that changes in the loop',
    DECLARED,
    `${SET}, when: @ok`,
    repeat(`{ ${MAYBE}, when: @ok }, { CALL, output: { ok: true } }`),
  ],
  [
    'what a STOP wrote, caught further out',
    DECLARED,
    'steps: [{ CALL, onError: { action: STOP, output: { v: 1 } } }], onError: { action: CONTINUE }',
    MAYBE,
  ],
  [
    'two branches, one key',
    DECLARED,
    `parallel: [{ ${SET} }, { STEP, steps: [{ CALL, output: { «warning branch-conflict»v: 2 } }] }]`,
  ],
  [
    "last round's value",
    DECLARED,
    repeat('{ CALL, output: { cursor: «warning stale-output»@cursor } }'),
  ],
  [
    'a dotted placeholder',
    DECLARED,
    'CALL, input: { x: «warning dotted-placeholder»@id.a }, output: { y: «warning dotted-placeholder»@a.b }',
  ],
  [
    'an embedded placeholder',
    DECLARED,
    'CALL, input: { x: «warning embedded-placeholder»"No. ${id}" }',
  ],
  [
    'a nested placeholder',
    DECLARED,
    'CALL, input: { x: { y: [1, «warning nested-placeholder»@id] } }',
  ],
  [
    'a name inside a value',
    PATH,
    `CALL, input: { x: { y: [@id.a, ${NOPE}] } }, output: { z: «error unknown-name»@context:nope }`,
  ],
  ['a broken path', PATH, 'CALL, input: { x: «error invalid-placeholder»"${id[}" }'],
  ['a bare name as a condition', DECLARED, 'CALL, when: «error not-a-placeholder»ok'],
  ['an expression', DECLARED, 'CALL, when: «error not-a-placeholder»"${id} > 3"'],
  ['an expression under path', PATH, 'CALL, when: «error not-a-placeholder»"${id} > 3"'],
  [
    'a fixed switch, which can run',
    DECLARED,
    'switch: { value: «warning not-a-placeholder»id, cases: { id: [] } }',
  ],
  ['a time without a zone', DECLARED, 'sleep: { until: «error not-a-placeholder»2030-01-01 }'],
  ['an unknown evaluator', 'evaluator: «error unknown-evaluator»paht', 'CALL'],
  ['a wrong schema', '«error invalid-schema»inputSchema: { type: objct }', READ],
  [
    'a misspelt schema keyword',
    'inputSchema: { properties: { a: { «error invalid-schema»maxlength: 1 } } }',
    'CALL',
  ],
  [
    'a broken pattern',
    '«error invalid-schema»inputSchema: { properties: { a: { pattern: "(" } } }',
    'CALL',
  ],
  [
    'a secret key',
    'inputSchema: { properties: { «warning unmasked-secret»cardNumber: {} } }',
    'CALL, output: { «warning unmasked-secret»accessToken: @t }',
  ],
])('finds %s', (_, head, ...steps) => expectMarked(yaml(head, ...steps)));

test.each([
  [
    'paging with a cursor',
    DECLARED,
    'repeat: { while: @more, maxIterations: 9, steps: [{ CALL, input: { c: @cursor }, output: { cursor: @next, more: @hasMore } }] }',
  ],
  [
    'paging under path',
    PATH,
    repeat('{ CALL, input: { pageToken: @pageToken }, output: { pageToken: @pageToken } }'),
  ],
  ['a when and unless pair', DECLARED, `${SET}, when: @ok`, `${SET}, unless: '\${ ok }'`, READ],
  [
    'a pair as branches',
    DECLARED,
    `parallel: [{ ${SET}, when: @ok }, { ${SET}, unless: @ok }]`,
    READ,
  ],
  [
    'a pair of branches that may fail',
    DECLARED,
    `parallel: [{ ${SET}, when: @ok, onError: { action: CONTINUE } }, { ${SET}, unless: @ok }]`,
  ],
  [
    'a read under the same condition',
    DECLARED,
    `${SET}, when: @ok`,
    `steps: [{ ${READ} }], when: @ok`,
  ],
  ['when: true', DECLARED, `${SET}, when: true`, READ],
  ['a flag that may be unset', DECLARED, `${SET}, when: @ok`, 'CALL, when: @v'],
  [
    'CONTINUE with a fallback',
    DECLARED,
    `${SET}, onError: { action: CONTINUE, output: { v: null } }`,
    READ,
  ],
  ['a default, then an override', DECLARED, SET, `${SET}, when: @ok`, READ],
  [
    'every case',
    DECLARED,
    `switch: { value: @id, cases: { a: [{ ${SET} }], b: [{ ${SET} }] } }`,
    READ,
  ],
  [
    'collect',
    DECLARED,
    'forEach: { items: @list, as: line, indexAs: n, steps: [{ CALL, input: { a: @line, b: @n }, output: { w: 1 } }], collect: { v: @w } }',
    READ,
  ],
  [
    'RETRY with a changed input',
    DECLARED,
    `${READ}, output: { w: @v }, onError: { action: RETRY, output: { v: 1 } }`,
  ],
  [
    "a block's handler that reads a step's",
    DECLARED,
    'steps: [{ CALL, onError: { action: STOP, output: { v: 1 } } }], onError: { action: STOP, output: { w: @v } }',
  ],
  [
    "the flow's handler in items and branches",
    `${DECLARED}\nonError: { action: CONTINUE, output: { failed: @item } }`,
    BLOCKS.forEach('CALL'),
    'parallel: [{ CALL }, { CALL }]',
  ],
  [
    'undoing with the raw output',
    DECLARED,
    'CALL, compensate: { module: m, operation: o, input: { x: @chargeId } }',
  ],
  ['a schema that takes other keys', 'inputSchema: { additionalProperties: true }', READ],
  ['a masked secret', 'sensitive: [password]', 'CALL, input: { password: @password }'],
  ['a fixed time', DECLARED, 'sleep: { until: "2030-01-01T00:00:00Z" }'],
])('is silent about %s', (_, head, ...steps) => expectMarked(yaml(head, ...steps)));

test('without a schema it lists the inputs, which even strict lets pass', async () => {
  const text = yaml('', 'CALL, input: { x: @who, y: @where }');
  expect(await checkFiles([text], { strict: true })).toMatchObject([
    {
      severity: 'info',
      code: 'needs-input',
      line: 4,
      message: expect.stringContaining('who, where'),
    },
  ]);
});

test('strict makes a warning an error', () =>
  expectMarked(yaml(DECLARED, `${SET}, when: @ok`, MAYBE.replace('warning', 'error')), {
    strict: true,
  }));

test('a finding has its line and a suggestion', async () => {
  const text = yaml(DECLARED, 'CALL, input: { x: @lsit }');
  expect(await checkFiles([text])).toMatchObject([
    { sourceLine: text.split('\n')[3], suggestion: 'Did you mean "list"?' },
  ]);
});

test('an evaluator that cannot tell what it reads is a warning', () =>
  expectMarked(yaml('evaluator: «warning unverifiable»own', READ), { evaluators: { own: {} } }));

describe('sub-flows', () => {
  const callee = (schema) => yaml(`name: g\n${schema}\noutput: { total: @id }`, 'CALL');
  const REQUIRES = 'inputSchema: { required: [id] }';

  test.each([
    [REQUIRES, 'flow: g, «error missing-input»input: { «error unknown-input»other: 1 }'],
    ['', 'flow: g, «warning missing-input»input: { other: 1 }'],
    [REQUIRES, 'flow: g, input: { id: 1 }, output: { a: @total, b: «error unknown-output»@totl }'],
  ])('%s: %s', (schema, step) => expectMarked([yaml(DECLARED, step), callee(schema)]));

  test('a cycle is reported once', () =>
    expectMarked([yaml('', 'flow: g'), yaml('name: g', 'flow: «error flow-cycle»f')]));

  test('nesting is held to the limit across flows', async () => {
    const flows = (mark) => [
      yaml('', `steps: [{ STEP, flow: ${mark}g }]`),
      yaml('name: g', 'steps: [{ CALL }]'),
    ];
    await expectMarked(flows(''), { limits: { maxNesting: 3 } });
    await expectMarked(flows('«error limit»'), { limits: { maxNesting: 2 } });
  });

  test('a very long chain is one finding', async () => {
    const flows = Array.from({ length: 5000 }, (_, n) => ({
      name: `f${n}`,
      steps: [n < 4999 ? { name: 's', flow: `f${n + 1}` } : { name: 's', sleep: { millis: 1 } }],
    }));
    expect(await new FlowVerifier({ flows }).check()).toMatchObject([{ code: 'limit' }]);
  });
});

describe('a file with a mistake of syntax', () => {
  test.each([
    [
      'loses nothing to a wrong retry',
      DECLARED,
      'CALL, retry: { «error unknown-key»max_attempts: 2 }',
      `CALL, input: { x: ${NOPE} }`,
      'flow: «error unknown-flow»g',
    ],
    [
      'makes no guess at what a misspelt output sets',
      DECLARED,
      'module: «error unknown-module»n, operation: o, «error unknown-key»ouput: { v: 1 }',
      READ,
      'CALL, input: { x: «warning embedded-placeholder»"a ${id}" }',
    ],
    [
      'makes no guess at the evaluator',
      '«error unknown-key»evalutor: path',
      'module: m, operation: «error unknown-operation»p, input: { x: "a ${id}" }',
    ],
    [
      'looks inside a broken block',
      DECLARED,
      'switch: «error missing-key»{ cases: { a: [«error invalid-value»3, { STEP, flow: «error unknown-flow»g }] } }',
    ],
  ])('%s', (_, head, ...steps) => expectMarked(yaml(head, ...steps)));

  test('is no unknown flow to its callers', async () => {
    const caller = yaml(DECLARED, 'flow: g, output: { a: @b }');
    await expectMarked([caller, yaml('name: g\n«error unknown-key»ouput: { b: 1 }', 'CALL')]);
    await expectMarked([caller, '«error empty-file»']);
  });

  test('holds for a definition in code, even one that holds itself', async () => {
    const input = {};
    const flows = [
      { name: 'f', steps: [{ name: 's', module: 'n', operation: 'o', input, retry: {} }] },
    ];
    const verifier = new FlowVerifier({ flows, moduleResolver: catalogOf({}) });
    expect((await verifier.check()).map(({ code }) => code)).toEqual([
      'missing-key',
      'unknown-module',
    ]);
    input.self = input;
    expect(await verifier.check()).toMatchObject([{ code: 'missing-key' }]);
  });

  test('lists a hundred problems and counts the rest', async () => {
    const keys = Array.from({ length: 16_000 }, (_, n) => `key${n}: 1`).join('\n');
    const found = await checkFiles([yaml(keys, 'CALL')]);
    expect(found).toHaveLength(101);
    expect(found[100]).toMatchObject({ line: 102, message: expect.stringContaining('15900 more') });
  });
});

describe('credentials', () => {
  const KEY = ['sk', 'live', 'Zq8Zq8Zq8Zq8Zq8Zq8'].join('_');
  const FOUND = '«warning literal-credential»';
  const HEAD = 'sensitive: [password, pin]';

  test.each([
    ['by its form', yaml('', `CALL, input: { k: ${FOUND}${KEY} }`)],
    ['by its key', yaml(HEAD, `CALL, input: { password: ${FOUND}Zq8Zq8Zq8 }`)],
    ['in a URL', yaml('', `CALL, input: { url: ${FOUND}"postgres://app:Zq8Zq8@db/x" }`)],
    ['below its key', yaml(`${HEAD}\noutput:\n  password:\n    ${FOUND}Zq8Zq8Zq8`, 'CALL')],
    [
      'beside another finding',
      yaml('', `module: «error unknown-module»n, operation: o, input: { k: ${FOUND}${KEY} }`),
    ],
    [
      'under an unknown evaluator',
      yaml('evaluator: «error unknown-evaluator»e', `CALL, input: { k: ${FOUND}${KEY} }`),
    ],
    ['under a misspelt key', yaml('', 'CALL, «error unknown-key»inptu: { password: Zq8Zq8Zq8 }')],
    ['as a wrong value', yaml('', `CALL, input: «error invalid-value»${KEY}`)],
    ['as a condition', yaml('', `CALL, when: «error not-a-placeholder»${KEY}`)],
    [
      'in a broken placeholder',
      yaml(
        'evaluator: path',
        `CALL, input: { k: ${FOUND}«error invalid-placeholder»"${KEY} \${" }`,
      ),
    ],
    [
      'in broken YAML',
      yaml('', `CALL, input: { k: ${KEY}, id: «error unquoted-placeholder»\${id} }`),
    ],
    ['as a number', yaml(HEAD, 'CALL, input: { pin: «error lossy-integer»088888 }')],
  ])('one %s is never printed', async (_, text) => {
    const found = await expectMarked(text);
    expect(new FlowDefinitionException(found).message).not.toMatch(/Zq8|88888/);
  });
});

test("a resolver's flows are checked, and checked again when they change", async () => {
  let operation = 'o';
  const flows = {
    names: () => ['f'],
    resolve: () => ({ name: 'f', steps: [{ name: 's', module: 'm', operation }] }),
  };

  const verifier = new FlowVerifier({ flows, moduleResolver: catalogOf({ m: { o: {} } }) });
  expect(await verifier.check()).toEqual([]);
  operation = 'p';
  expect(await verifier.check()).toMatchObject([{ code: 'unknown-operation', file: 'flow "f"' }]);
  expect(await new FlowVerifier({ flows: { resolve() {} } }).check()).toMatchObject([
    { severity: 'info', code: 'unverifiable' },
  ]);
});
