import { describe, expect, it } from '@jest/globals';
import { DefaultStepEvaluator, ExecutionContext, PathStepEvaluator } from '../index.js';

const view = (values) => new ExecutionContext(values).view();

describe.each([DefaultStepEvaluator, PathStepEvaluator])('%p as a StepEvaluator', (Evaluator) => {
  const evaluator = new Evaluator();
  const read = (value, values = {}) => evaluator.evaluateInput({ value }, view(values)).value;

  it.each([0, false, '', 5n, [1], { a: 1 }, new Date(1)])('keeps the type of %p', (a) => {
    expect(read('${a}', { a })).toEqual(a);
    expect(evaluator.evaluateOutput({ b: '${a}' }, { a }, view({ a: 'old' }))).toEqual({ b: a });
  });

  it.each([1, true, null, 'text', '$a', [1], { a: 'b' }])('passes the literal %p', (literal) => {
    expect(read(literal, { a: 1 })).toEqual(literal);
  });

  it.each(['missing', 'unset', 'constructor', '__proto__'])('gives null for %s', (name) => {
    const mapping = { value: `\${${name}}` };
    expect(read(mapping.value, { unset: undefined })).toBeNull();
    expect(evaluator.evaluateOutput(mapping, { unset: undefined }, view({})).value).toBeNull();
  });

  it('ignores spaces around a name, and never evaluates a resolved value', () => {
    expect(read('${ 顧客 }', { 顧客: '${b}', b: 1 })).toBe('${b}');
  });

  it('lets a null in the raw output win', () => {
    expect(evaluator.evaluateOutput({ a: '${a}' }, { a: null }, view({ a: 1 })).a).toBeNull();
  });

  it('writes __proto__ as a key', () => {
    const values = evaluator.evaluateInput(JSON.parse('{"__proto__":"${a}"}'), view({ a: {} }));
    expect(Object.keys(values)).toEqual(['__proto__']);
  });

  it('neither freezes nor remembers a mapping that can change', () => {
    const mapping = { value: '${a}' };
    const context = view({ a: 1, b: 2 });
    expect(evaluator.evaluateInput(mapping, context).value).toBe(1);
    mapping.value = '${b}';
    expect(evaluator.evaluateInput(mapping, context).value).toBe(2);
  });

  it('tells which names a value reads', () => {
    expect(evaluator.references('${a}', 'input')).toEqual([
      { name: 'a', path: [], from: 'context' },
    ]);
    expect(evaluator.references('a', 'input')).toEqual([]);
  });
});

describe('the flat evaluator', () => {
  const evaluator = new DefaultStepEvaluator();
  const context = view({ a: { b: 'nested' }, 'a.b': 'flat' });

  it.each(['${}', '${ }', '${a', '${a}}', '${a}${a}', ' ${a}', '${a}\n', ['${a}'], { k: '${a}' }])(
    'takes %j as a literal',
    (value) => expect(evaluator.evaluateInput({ value }, context)).toEqual({ value }),
  );

  it('reads a dotted name as one key, and output from the context last', () => {
    expect(evaluator.evaluateOutput({ value: '${a.b}' }, {}, context)).toEqual({ value: 'flat' });
  });
});
