import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { generateEditorSchema } from './editor-schema.js';
import { numberSchema } from './scalar-schemas.js';

test('the committed schema is up to date (if not: npm run schema)', () => {
  const file = new URL('../../../../schema/flow.schema.json', import.meta.url);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual(generateEditorSchema());
});

test('a range that has no pattern for quoted numbers stops the generator', () => {
  expect(() => numberSchema({ type: 'number', expected: '', min: 2, max: 5 })).toThrow(
    'Add a pattern for "number from 2 to 5"',
  );
});
