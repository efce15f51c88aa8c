import { expect, test } from '@jest/globals';
import { toStandardSchema } from './standard-schema.js';

const { validate } = toStandardSchema({
  properties: { task: {}, 'a/b': { type: 'number' } },
  required: ['task'],
  additionalProperties: false,
})['~standard'];

test.each([1, null, undefined])('a key with the value %s is present', (task) => {
  const value = { task };
  expect(validate(value)).toEqual({ value });
});

test('each missing, extra or wrong key is an issue with its path', () => {
  expect(validate({ tsak: 1, 'a/b': 'x' })).toEqual({
    issues: [
      { path: ['task'], message: 'is required' },
      { path: ['tsak'], message: 'is not taken' },
      { path: ['a/b'], message: 'must be number' },
    ],
  });
});
