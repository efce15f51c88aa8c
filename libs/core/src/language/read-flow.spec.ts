import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { flow, step } from '../../../../test/support/harness.js';
import { readFlow, resolveLimits } from '../../../platform/src/internal.js';
import { FlowDefinitionException } from './diagnostic.js';
import { suggestName } from '../../../platform/src/spelling.js';

const read = (data, limits = {}) => readFlow(data, resolveLimits(limits));
const messages = (data, limits = {}) =>
  read(data, limits).problems.map(({ message, suggestion }) => [message, suggestion].join(' '));
const one = (keys) => flow([step('a', keys)]);

it('gives a frozen copy with the keys that were written', () => {
  const given = flow(
    [step('a', { description: 'd', input: { k: [1] }, retry: { maxAttempts: 2 } })],
    { description: 'text', metadata: { owner: 'x' }, onError: { action: 'STOP' } },
  );
  const { definition } = read(given);
  expect(definition).toStrictEqual(given);
  const [first] = definition.steps;
  const parts = [definition, definition.steps, definition.onError, first.retry, first.input.k];
  expect(parts.every(Object.isFrozen)).toBe(true);
  expect(Object.isFrozen(given)).toBe(false);
});

it('takes quoted numbers, any case of an action, empty keys and x- keys', () => {
  const keys = { retry: { maxAttempts: '2' }, onError: { action: 'retry' }, input: null };
  expect(read({ ...one(keys), 'x-shared': {} }).definition).toStrictEqual(
    one({ retry: { maxAttempts: 2 }, onError: { action: 'RETRY' } }),
  );
});

it.each([
  ['the flow must be a map with the keys name, steps', null],
  ['the flow lacks the required key "name"', { steps: [step('a')] }],
  ['the flow lacks the required key "steps"', { name: 'f' }],
  ['steps must be a list of at least one step, but is an empty list', flow([])],
  ['steps[0] must be a step (a map with a name), but is the text "a"', flow(['a'])],
  [
    'steps[0] must be a step (a map with a name), but is undefined',
    flow(Object.assign([], { length: 1 })),
  ],
  ['steps[0] lacks the required key "name"', flow([{ module: 'm', operation: 'o' }])],
  ['steps[0] lacks the required key "module"', flow([{ name: 'a', operation: 'o' }])],
  ['steps[0] lacks the required key "operation"', flow([{ name: 'a', module: 'm' }])],
  ['steps[0].name must be a name', one({ name: ' ' })],
  ['The step name "a" is already used by steps[0]', flow([step('a'), step('a')])],
  ['steps[0].retry lacks the required key "maxAttempts"', one({ retry: {} })],
  ['must be a whole number, 1 or more, but is the number 0', one({ retry: { maxAttempts: 0 } })],
  ['but is the number 1.5', one({ retry: { maxAttempts: 1.5 } })],
  ['delayMillis must be a whole number, 0', one({ retry: { maxAttempts: 1, delayMillis: -1 } })],
  ['steps[0].onError lacks the required key "action"', one({ onError: {} })],
  ['STOP, CONTINUE or RETRY, but is the text "SKIP"', one({ onError: { action: 'SKIP' } })],
  ['steps[0].input must be a map, but is a list', one({ input: [1] })],
  ['does not take the key "ouput" Did you mean "output"?', one({ ouput: {} })],
  ['Did you mean "maxAttempts"?', one({ retry: { max_attempts: 2 } })],
  ['does not take the key "constructor" Its keys are: name', one({ constructor: 1 })],
  ['but has module and sleep', one({ sleep: { millis: 1 } })],
  ['steps[0].input.k must be data, but is a function', one({ input: { k() {} } })],
  ['description must be text', flow([step('a')], { description: 1 })],
])('reports one problem: %s', (text, data) => {
  expect(messages(data)).toEqual([expect.stringContaining(text)]);
});

it('reports every problem with its location', () => {
  const { problems } = read(flow([step('a', { input: 1 }), step('b', { x: 1 })], { name: 1 }));
  expect(problems.map(({ at }) => at.join('.'))).toEqual(['name', 'steps.0.input', 'steps.1.x']);
});

it('holds the limits on steps and nesting exactly', () => {
  const nested = flow([{ name: 'g', steps: [{ name: 'h', steps: [step('a')] }] }]);
  expect(read(nested, { maxSteps: 3, maxNesting: 2 }).problems).toBeUndefined();
  expect(messages(nested, { maxSteps: 2 })[0]).toContain('is 2 (option limits.maxSteps)');
  expect(messages(nested, { maxNesting: 1 })[0]).toContain('is 1 (option limits.maxNesting)');
});

it('stops reading a block that holds itself twice', () => {
  const block = { name: 'g', steps: [] };
  block.steps.push(block, block);
  expect(messages(flow([block]), { maxSteps: 100 }).join()).toContain('too many steps');
});

it('answers anything with a definition or problems', () => {
  const key = fc.constantFrom('name', 'retry', 'onError', 'input', 'output', 'when', 'compensate');
  const holds = (name, value) => {
    const { definition, problems } = read(one({ [name]: value }));
    return definition ? problems === undefined : problems.length > 0;
  };
  fc.assert(fc.property(key, fc.anything({ withBigInt: true }), holds), { seed: 3 });
});

it('suggests the nearest name, else lists the known ones', () => {
  expect(suggestName('paymnets', ['stock', 'payments'])).toBe('Did you mean "payments"?');
  expect(suggestName('mail', ['stock', 'payments'])).toBe('Known: stock, payments.');
  expect(suggestName('mail', [])).toBe('There are none.');
});

it('points at the column of a diagnostic', () => {
  const location = { file: 'f.yaml', line: 2, column: 4, sourceLine: 'a: b' };
  const error = new FlowDefinitionException([
    { severity: 'error', code: 'c', message: 'm', ...location },
  ]);
  expect(error.message).toBe('f.yaml:2:4: error c: m\n    a: b\n       ^');
});
