import { expect, it } from '@jest/globals';
import { readFlow, resolveLimits } from '../../../platform/src/internal.js';
import { compile } from './compile.js';
import { affectsDataFlow, toPartialDefinition } from './partial-definition.js';

const read = (step) => readFlow({ name: 'f', steps: [step] }, resolveLimits());
const call = { name: 'a', module: 'm', operation: 'o' };
const emptyGroup = (name) => ({ name, steps: [] });

it.each([
  ['no step at all', 'text', emptyGroup('')],
  ['a call without its operation', { name: 'a', module: 'm', when: true }, emptyGroup('a')],
  ['a wait without its signal', { name: 'a', waitFor: { key: 1 } }, emptyGroup('a')],
  ['a loop without steps', { name: 'a', forEach: { items: [] } }, emptyGroup('a')],
  ['a call without its name', { ...call, name: 1 }, { ...call, name: '' }],
  ['half a compensation', { ...call, compensate: { module: 'm' } }, call],
  [
    'a loop without its items',
    { name: 'b', forEach: { steps: [1, call] } },
    { name: 'b', forEach: { steps: [emptyGroup(''), call] } },
  ],
  [
    'a switch without its cases',
    { name: 'b', switch: { value: '${x}', default: [call] } },
    { name: 'b', switch: { value: '${x}', cases: {}, default: [call] } },
  ],
])('keeps what is usable of %s', (_, step, expected) => {
  const definition = toPartialDefinition(read(step).validParts);
  expect(definition).toStrictEqual({ name: 'f', steps: [expected] });
  expect(compile(definition).steps).toHaveLength(1);
});

it.each([
  [false, { timeoutMillis: 0 }],
  [false, { timeoutMilis: 1 }],
  [false, { retry: { maxAttempts: 1, backoff: 2 } }],
  [true, { ouput: {} }],
  [true, { input: [] }],
  [true, { onError: { action: 'SKIP' } }],
])('affectsDataFlow is %s for the mistake in %j', (expected, keys) => {
  expect(read({ ...call, ...keys }).problems.map(affectsDataFlow)).toEqual([expected]);
});
