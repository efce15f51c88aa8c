import { expect, test } from '@jest/globals';
import { EXPENSE_FLOW } from '../../../../test/support/expense-flow.js';
import { compile } from '../../../core/src/internal.js';
import { NodeIndex } from './node-index.js';

const set = (name, more?) => ({ name, set: {}, ...more });
const expense = compile(EXPENSE_FLOW);
const sub = { name: 'sub', flow: 'expense', finally: [set('a', { finally: [set('b')] })] };
const root = compile(
  {
    name: 'main',
    steps: [{ name: 'each', forEach: { items: [], steps: [sub] } }],
    catch: [{ steps: [set('last')] }],
  },
  { subFlow: () => expense },
);
const index = new NodeIndex({ root });

test('finds every step by its path, those of catch, finally and then included', () => {
  for (const node of root.nodes) expect(index.at(node.path)).toBe(node);
  for (const node of expense.nodes) expect(index.at(`each[2]/sub/${node.path}`)).toBe(node);
});

test.each([
  ['each[0]/b', ['each', 'b']],
  ['each[0]/sub/review/refuse', ['each', 'sub', 'review', 'refuse']],
  ['each[0]/sub/a', []],
])('a step is not enclosed by the one that it is attached to: %s', (path, names) => {
  expect(index.along(path).map(({ name }) => name)).toEqual(names);
});
