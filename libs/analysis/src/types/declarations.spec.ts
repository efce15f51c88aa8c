import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { loadFlows } from '../../../runtime/src/index.js';
import { verifyDefinitions } from '../verifier/verify-definitions.js';
import { toDeclarations } from './declarations.js';

const output = z.object({
  id: z.string(),
  note: z.string().optional(),
  lines: z.array(z.object({ n: z.number() })),
});
const catalog = new Map([['m', new Map([['get', { name: 'get', output }]])]]);
const inputSchema = {
  required: ['n'],
  properties: { n: { type: 'number' }, on: { type: 'boolean' } },
};
const get = (value, more?) => ({
  name: 'get',
  module: 'm',
  operation: 'get',
  output: { x: value },
  ...more,
});
const other = (value) => get(value, { name: 'other' });
const sub = { name: 'sub', steps: [get('${id}')], output: { y: '${x}' } };

function typesOf(flow) {
  const loaded = loadFlows([{ name: 'f', steps: [get(1)], ...flow }, sub]);
  const definition = loaded.resolve('f');
  const verified = verifyDefinitions([definition, loaded.resolve('sub')], { catalog });
  const text = toDeclarations([definition], verified, catalog).replaceAll(/readonly |\n */g, '');
  return /input: (?<input>.*);output: (?<output>.*);};}}$/.exec(text).groups;
}

test.each([
  ['a contract', [get('${id}')], 'string'],
  ['an optional output', [get('${note}')], 'string | null'],
  ['a path', [get('${lines[0].n}')], 'number | null'],
  ['longer text', [get('${lines.length} lines')], 'string'],
  ['a nested value', [get({ a: ['${context:n}'] })], '{a: ReadonlyArray<number>;}'],
  ['no contract', [get('${id}', { operation: 'untyped' })], 'unknown'],
  ['a condition', [get('${id}', { when: '${on}' })], 'string | null'],
  [
    'a fallback',
    [get('${id}', { onError: { action: 'CONTINUE', output: { x: false } } })],
    'string | boolean',
  ],
  ['a later write', [get('${id}'), other(1)], 'number'],
  [
    'a switch',
    [{ name: 's', switch: { value: '${n}', cases: { 1: [get('${id}')] }, default: [other(1)] } }],
    'string | number',
  ],
  [
    'a branch',
    [{ name: 'p', parallel: [get('${id}'), { name: 'z', sleep: { millis: 1 } }] }],
    'string',
  ],
  ['a sub-flow', [{ name: 's', flow: 'sub', output: { x: '${y}' } }], 'string'],
  ['a child', [{ name: 's', run: { flow: 'sub' }, output: { x: '${y}' } }], 'string'],
  [
    'a child on its own',
    [{ name: 's', run: { flow: 'sub', wait: false }, output: { x: '${runId}' } }],
    'string',
  ],
  [
    'a child of the same flow',
    [{ name: 's', run: { flow: 'f' }, output: { x: '${x}' } }],
    'unknown',
  ],
  [
    'the last generation',
    [get('${id}'), { name: 'g', when: '${on}', steps: [other(1), { name: 'c', continueAs: {} }] }],
    'string',
  ],
  [
    'collect',
    [
      get('${lines}'),
      { name: 'e', forEach: { items: '${x}', steps: [other(1)], collect: { x: '${item.n}' } } },
    ],
    'ReadonlyArray<number>',
  ],
  [
    'a block that may fail half way',
    [{ name: 'g', steps: [get('${id}'), other(1)], onError: { action: 'CONTINUE' } }],
    'unknown',
  ],
])('an output is typed through %s', (_title, steps, type) => {
  const flow = { evaluator: 'path', inputSchema, steps, output: { x: '${x}' } };
  expect(typesOf(flow).output).toBe(`{x: ${type};}`);
});

test.each([
  [{ type: ['string', 'null'] }, 'string | null'],
  [{ const: 'a"\u2028' }, '"a\\"\\u2028"'],
  [
    { type: 'array', items: { anyOf: [{ type: 'string' }, { type: 'integer' }] } },
    'ReadonlyArray<string | number>',
  ],
  [{ type: 'object' }, 'object'],
  [{ type: 'object', additionalProperties: { type: 'number' } }, '{[key: string]: number;}'],
  [
    { allOf: [{ required: ['a'] }, { required: ['b-c'] }] },
    '({a: unknown;}) & ({"b-c": unknown;})',
  ],
  [{ $ref: '#/$defs/tree' }, '{next?: unknown;}'],
])('the schema %j is %s', (schema, type) => {
  const $defs = { tree: { properties: { next: { $ref: '#/$defs/tree' } } } };
  expect(typesOf({ inputSchema: { $defs, properties: { v: schema } } }).input).toBe(
    `{v?: ${type};}`,
  );
});

const set = (name, x, more?) => ({ name, set: { x }, ...more });
const fail = { name: 'fail', fail: {} };
const exit = { name: 'exit', exit: true, when: '${on}' };
// oxlint-disable-next-line unicorn/no-thenable -- It is no function, so nothing awaits it.
const then = (...steps) => ({ then: steps });
const race = (...alternatives) => ({ name: 'race', race: alternatives });

test.each([
  ['set', { steps: [set('a', '${n}')] }, 'number'],
  [
    'a race',
    { steps: [race(set('a', 1), set('b', true, then(set('c', 'text'))))] },
    'number | string',
  ],
  ['a winner that fails', { steps: [race(set('a', 1), set('b', true, then(fail)))] }, 'number'],
  [
    'an alternative that may not compete',
    { steps: [race(set('a', 1, { when: '${on}' }), set('b', 2))] },
    'number',
  ],
  [
    'a race in which none may compete',
    { steps: [race(set('a', 1, { when: '${on}' }))] },
    'number | null',
  ],
  [
    'a case that fails',
    {
      steps: [
        { name: 's', switch: { value: '${n}', cases: { 1: [set('a', 1)] }, default: [fail] } },
      ],
    },
    'number',
  ],
  [
    'an empty case',
    { steps: [{ name: 's', switch: { value: '${n}', cases: { 1: [set('a', 1)], 2: null } } }] },
    'number | null',
  ],
  ['an exit', { steps: [exit, set('a', 1)] }, 'number | null'],
  [
    'an exit through a finally',
    { steps: [{ name: 'g', steps: [exit], finally: [set('z', 'text')] }, set('a', 1)] },
    'number | string',
  ],
  [
    'a handler',
    { steps: [get('${id}', { catch: [{ steps: [set('h', 1)] }] })] },
    'string | number',
  ],
  [
    'a handler without steps',
    { steps: [get('${id}', { catch: [{ steps: [] }] })] },
    'string | null',
  ],
  [
    'entries that do not go on',
    {
      steps: [
        get('${id}', {
          catch: [
            { codes: ['A'], park: true },
            { steps: [set('h', 1)], rethrow: true },
          ],
        }),
      ],
    },
    'string',
  ],
  [
    'a rethrow that meets onError',
    {
      steps: [
        get('${id}', {
          catch: [{ steps: [set('h', 1)], rethrow: true }],
          onError: { action: 'CONTINUE' },
        }),
      ],
    },
    'unknown',
  ],
  [
    'an error name after its handler',
    { steps: [get(1, { catch: [{ steps: [] }] }), set('a', '${errorCode}')] },
    'null',
  ],
  ['a finally', { steps: [get('${id}', { finally: [set('z', 1)] })] }, 'number'],
  [
    "the flow's catch",
    { steps: [get('${id}')], catch: [{ steps: [set('h', 1)] }] },
    'string | number',
  ],
  [
    "the flow's catch, after any step",
    { steps: [get('${id}')], catch: [{ steps: [] }] },
    'unknown',
  ],
  ["the flow's finally", { steps: [exit, get('${id}')], finally: [set('z', 1)] }, 'number'],
  [
    'a declared signal',
    {
      signals: { go: { required: ['by'], properties: { by: { type: 'string' } } } },
      steps: [{ name: 'w', waitFor: { signal: 'go' }, output: { x: '${by}' } }],
    },
    'string',
  ],
])('an output is typed through %s', (_title, flow, type) => {
  const { output } = typesOf({ inputSchema, output: { x: '${x}' }, ...flow });
  expect(/^\{x: (.*?);\}/.exec(output)[1]).toBe(type);
});

test("a flow's signals include those of its sub-flows, and a flow without any has no entry", () => {
  const wait = (signal) => ({ name: signal, waitFor: { signal } });
  const loaded = loadFlows([
    {
      name: 'a',
      signals: { go: { description: 'Go */ on', required: ['x'] }, 'no-go': {} },
      steps: [{ name: 'b', flow: 'b' }],
    },
    { name: 'b', signals: { go: { required: ['y'] } }, steps: [{ name: 'c', flow: 'c' }] },
    { name: 'c', steps: [wait('other')] },
  ]);
  const definitions = loaded.names().map((name) => loaded.resolve(name));
  const verified = verifyDefinitions(definitions, {});
  const textOf = (index) =>
    toDeclarations([definitions[index]], verified, undefined).replaceAll(/readonly |\n */g, '');
  expect(textOf(0)).toContain(
    'signals: {/** Go *\\/ on */go: ({x: unknown;}) & ({y: unknown;});"no-go": object;other: object;};',
  );
  expect(textOf(2)).not.toContain('signals');
});
