import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const FOLDERS = [
  'core/src/language',
  'runtime/src/parser',
  'runtime/src/sources',
  'runtime/src/schema',
  'analysis/src/verifier',
];

test('the table has every code, and no other', () => {
  const source = FOLDERS.flatMap((folder) =>
    readdirSync(new URL(`../../libs/${folder}`, import.meta.url))
      .filter((file) => file.endsWith('.ts') && !file.endsWith('.spec.ts'))
      .map((file) => read(`libs/${folder}/${file}`)),
  ).join('\n');
  const written = [
    ...source.matchAll(/(?:\bcode: (?:[^,'\n]*\? '([a-z-]+)' : )?|\breport\()'([a-z-]+)'/g),
  ];
  const named = [...source.matchAll(/checkName\('(\w+)'/g)].map(([, kind]) => `unknown-${kind}`);
  const codes = new Set([...written.flatMap((match) => match.slice(1)).filter(Boolean), ...named]);
  const rows = read('docs/verifier.md').matchAll(
    /^\| `([a-z-]+)` +\| (?:error|warning|info|by schema)/gm,
  );
  expect(Array.from(rows, ([, code]) => code).toSorted()).toEqual([...codes].toSorted());
});
