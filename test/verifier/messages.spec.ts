import { expect, test } from '@jest/globals';
import { FlowVerifier } from '../../libs/analysis/src/index.js';

const messages = async (code, ...flows) =>
  (await new FlowVerifier({ flows }).check())
    .filter((each) => each.code === code)
    .map(({ message }) => message);

test('a key that a sub-flow keeps secret, at any depth, is not called unmasked', async () => {
  const input = { cardNumber: '${cardNumber}' };
  const found = await messages(
    'unmasked-secret',
    { name: 'order', steps: [{ name: 's', flow: 'pay', input: { ...input, apiKey: '${key}' } }] },
    { name: 'pay', steps: [{ name: 's', flow: 'charge', input }] },
    {
      name: 'charge',
      sensitive: ['cardNumber'],
      steps: [{ name: 's', module: 'm', operation: 'o', input }],
    },
  );
  expect(found).toEqual([expect.stringContaining('"apiKey"')]);
});

test('a sleep of "5s" is told that a number will do', async () => {
  const flow = { name: 'f', steps: [{ name: 's', sleep: { millis: '5s' } }] };
  expect(await messages('not-a-placeholder', flow)).toEqual([
    'millis must be a placeholder, or a number of milliseconds, but is the text "5s"',
  ]);
});
