import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { call, fails, run, undo } from '../../../../test/support/scenario.js';
import { byReference, ExecutionContext, PathStepEvaluator } from '../index.js';

const evaluator = new PathStepEvaluator();
const evaluate = (value, context = {}) =>
  evaluator.evaluateInput({ value }, new ExecutionContext(context).view()).value;
const context = {
  order: { lines: [{ sku: 'A', n: 0 }], 'unit.price': 5, note: '${order}' },
  顧客: 'x',
  when: new Date(0),
  big: 10n ** 20n,
};

test.each([
  ['${order.lines[0].sku}', 'A'],
  ['${ order.lines[0].n }', 0],
  ['${order["unit.price"]}', 5],
  ['${order.lines.length}', 1],
  ['${顧客}', 'x'],
  ['${when}', context.when],
  ['${order.lines[1].sku}', null],
  ['${order.constructor}', null],
  ['${order.__proto__}', null],
  ['${order.lines.map}', null],
  ['${order.note}', '${order}'],
  ['${顧客}/${order.note}', 'x/${order}'],
  ['is ${absent}', 'is null'],
  ['${when} ${big}', '1970-01-01T00:00:00.000Z 100000000000000000000'],
  ['=${order.lines}', '=[{"sku":"A","n":0}]'],
  ['$${order} costs $5 {}', '${order} costs $5 {}'],
  [{ a: ['${顧客}', { b: '${big}' }, 1] }, { a: ['x', { b: context.big }, 1] }],
])('%j', (written, expected) => {
  expect(evaluate(written, context)).toEqual(expected);
});

test.each(['${', '${}', 'a ${b', '${a.}', '${a..b}', '${a[}', '${a[-1]}', '${[0]}', '${a${b}}'])(
  '%s is refused with the syntax',
  (written) => {
    expect(() => evaluate(written)).toThrow(/character \d+.*A placeholder looks like/);
  },
);

test('text never gets a stand-in for a value', () => {
  const text = 'x'.repeat(30_000_000);
  expect(evaluate('=${text}', { text }).length).toBe(text.length + 1);
  const list = [text, text, text, 'end'];
  expect(() => evaluate('=${list}', { list })).toThrow('"list" is too large');
  expect(() => evaluate('=${db}', { db: byReference({}) })).toThrow('"db" holds a byReference()');
});

test('output reads only the raw output, unless it says context:', async () => {
  const output = { a: '${stale}', b: '${context:stale}', c: '${fresh.n}' };
  const steps = [call('s', { fresh: { n: 2 } }, { output })];
  const result = await run({ evaluator: 'path', steps }, { stale: 1 });
  expect(result.context).toEqual({ stale: 1, a: null, b: 1, c: 2 });
});

test('compensate.input reads the raw output first, unless it says context:', async () => {
  const rules = undo({ a: '${id}', b: '${context:id}', c: '${other}' });
  const steps = [call('s', { id: 'raw' }, rules), fails('t')];
  const { calls } = await run({ evaluator: 'path', steps }, { id: 'context', other: 1 });
  expect(calls.at(-1).input).toEqual({ a: 'raw', b: 'context', c: 1 });
});

const options = { seed: 1, numRuns: 3000 };
const pieces = ['$', '${', '$${', '{', '}', '.', '[', ']', '"', "'", '0', ' ', 'context:', 'order'];
const noise = fc.string({ unit: fc.constantFrom(...pieces, '__proto__', '\n'), maxLength: 12 });

test('any text gives a value or INVALID_PLACEHOLDER, and references() agrees', () => {
  const codeOf = (act) => {
    try {
      return act() === undefined ? 'undefined' : 'fine';
    } catch (error) {
      return error.code;
    }
  };
  const property = fc.property(noise, (text) => {
    const code = codeOf(() => evaluate(text, context));
    expect(['fine', 'INVALID_PLACEHOLDER']).toContain(code);
    expect(codeOf(() => evaluator.references(text, 'input'))).toBe(code);
  });
  fc.assert(property, options);
});

test('escaping gives any text back', () => {
  const escape = (text) => text.replaceAll('${', () => '$${');
  fc.assert(
    fc.property(noise, (text) => evaluate(escape(text)) === text),
    options,
  );
});

test('a path finds what was put there', () => {
  const name = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'length', 'context:a'));
  const key = fc.oneof(
    fc.nat(3),
    name.filter((text) => !/["}]/.test(text)),
  );
  const wrap = (inner, at) =>
    typeof at === 'number' ? Object.assign([], { [at]: inner }) : { [at]: inner };
  const property = fc.property(fc.array(key), fc.jsonValue(), (keys, value) => {
    const path = keys.map((at) => (typeof at === 'number' ? `[${at}]` : `["${at}"]`)).join('');
    expect(evaluate(`\${root${path}}`, { root: keys.reduceRight(wrap, value) })).toEqual(value);
  });
  fc.assert(property, options);
});
