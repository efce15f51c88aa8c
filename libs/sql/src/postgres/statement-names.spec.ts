import { expect, it } from '@jest/globals';
import { StatementNames } from './statement-names.js';

it('renames a statement as its uses double, and again after a quiet time', () => {
  const names = new StatementNames((sql) => sql);
  const seen = new Set();
  const newNamesAt = (now, uses) =>
    Array.from({ length: uses }, (_, index) => index + 1).filter(() => {
      const name = names.nameOf('get', 'select 1', now);
      return !seen.has(name) && seen.add(name);
    });
  expect(newNamesAt(0, 5000)).toEqual([1, 16, 32, 64, 128, 256, 512, 1024]);
  expect(newNamesAt(9000, 5000)).toEqual([]);
  expect(newNamesAt(20_000, 100)).toEqual([16, 32, 64]);
});
