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
