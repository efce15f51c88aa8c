import { describe, expect, test } from '@jest/globals';
import { BusinessException, DefaultStepEvaluator } from '../../libs/core/src/index.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { startHost, tempFile } from '../support/durable.js';
import { observe } from './observe.js';
import { HANDLERS, RAISERS, TIMED_FLOW, withNames } from './routes.js';

const SECRETS = {
  'short, and shaped like a code': 'ZQXK',
  'longer than a quotation': `${'-'.repeat(55)}zq7xk-0123456789`,
};
const MARK = /zq7?xk/i;

const invoker = { invoke: async () => ({}) };
const run = (flow, input, options) =>
  observe(
    { evaluator: 'path', sensitive: ['pin'], ...flow, steps: withNames(flow.steps) },
    input,
    {},
    { invoker, ...options },
    [TIMED_FLOW],
  );

describe.each(Object.entries(RAISERS))('a secret in %s', (_name, raiser) => {
  const stepsWith = (handle) => [{ set: { held: '${pin}' } }, handle(raiser)];

  test('shows nowhere, whatever becomes of the error', async () => {
    const leaks = [];
    for (const [handler, handle] of Object.entries(HANDLERS)) {
      for (const [kind, pin] of Object.entries(SECRETS)) {
        const { text } = await run({ steps: stepsWith(handle) }, { pin });
        const at = text.search(MARK);
        if (at >= 0)
          leaks.push(`${handler}, ${kind}: ${text.slice(Math.max(0, at - 80), at + 10)}`);
      }
    }
    expect(leaks).toEqual([]);
  });

  test('is in the error if nothing marks it as one', async () => {
    const flow = { sensitive: [], steps: stepsWith(HANDLERS.nothing) };
    const { error } = await run(flow, { pin: 'zq7xk' });
    expect(JSON.stringify(error.cause)).toMatch(MARK);
  });
});

describe('fail', () => {
  const failWith = (fail, input, flow, options) =>
    run({ steps: [{ fail }], ...flow }, input, options);

  test('masks only the secret parts of its message', async () => {
    const { error } = await failWith(
      { message: '${card.owner} typed ${pin} (${pins[0]}, ${missing}) for ${card}' },
      { pin: 1234, pins: [77], card: { owner: 'Ann', pin: 'z9z' } },
      { sensitive: ['pin', 'pins'] },
    );
    expect(error.cause.message).toBe(
      'Ann typed [masked] ([masked], null) for {"owner":"Ann","pin":"[masked]"}',
    );
  });

  test('masks a secret that is the whole message under flat', async () => {
    const { error } = await failWith({ message: '${pin}' }, { pin: 'z9z' }, { evaluator: 'flat' });
    expect(error.cause.message).toBe('[masked]');
  });

  test('shows the other keys of its details, and gives code the real values', async () => {
    const details = { typed: '${pin}', tries: '${tries}' };
    const { error } = await failWith({ code: 'WRONG_PIN', details }, { pin: 'z9z', tries: 3 });
    expect(error.cause.details).toEqual({ typed: 'z9z', tries: 3 });
    expect(error.cause.toJSON()).toMatchObject({
      code: 'WRONG_PIN',
      details: { typed: '[masked]', tries: 3 },
    });
  });

  test('gives a catch the real code and details', async () => {
    const { result } = await run(
      {
        steps: [{ fail: { code: '${pin}', details: '${pin}' } }],
        catch: [
          {
            codes: ['z9z'],
            steps: [{ name: 'keep', set: { got: ['${errorCode}', '${errorDetails}'] } }],
          },
        ],
      },
      { pin: 'z9z' },
    );
    expect(result.context.got).toEqual(['z9z', 'z9z']);
  });

  test('keeps a constant code readable beside one that is made of a secret', async () => {
    const steps = [
      { fail: { code: '${pin}' }, catch: [{ steps: [{ fail: { code: 'DENIED' } }] }] },
    ];
    const { shown } = await run({ steps }, { pin: 'z9z' });
    expect(shown.trace.entries.map(({ error }) => error.code)).toEqual(['[masked]', 'DENIED']);
  });

  test('makes no secret of its text when a secret comes from a key named value', async () => {
    const steps = [
      { module: 'm', operation: 'o', output: { pin: '${value}' } },
      { fail: { code: 'REJECTED', message: 'The manager said no' } },
    ];
    const { error } = await run({ steps }, {});
    expect(error.cause.toJSON()).toMatchObject({
      code: 'REJECTED',
      message: 'The manager said no',
    });
  });

  test.each([
    ['${pin}', '[masked]'],
    ['${reason}', 'Too late'],
  ])('under an evaluator without references(), %s gives %s', async (message, expected) => {
    const flat = new DefaultStepEvaluator();
    const evaluator = {
      evaluateInput: (...args) => flat.evaluateInput(...args),
      evaluateOutput: (...args) => flat.evaluateOutput(...args),
    };
    const input = { pin: 'z9z', reason: 'Too late' };
    const { error } = await failWith({ message }, input, { evaluator: undefined }, { evaluator });
    expect(error.cause.message).toBe(expected);
  });
});

test("details that a handler copies to a sensitive key are masked in the step's error too", async () => {
  const refuse = () => Promise.reject(new BusinessException('No', { details: 'z9z' }));
  const steps = [
    { module: 'm', operation: 'o', catch: [{ steps: [{ set: { pin: '${errorDetails}' } }] }] },
  ];
  const { text, result } = await run({ steps }, {}, { invoker: { invoke: refuse } });
  expect(result.context.pin).toBe('z9z');
  expect(text).not.toContain('z9z');
});

test.each([
  [{ value: '${pin}', atLeast: '${limit}' }, 'a secret string with the number 5'],
  [{ value: '${card.pin}', atLeast: '${limit}' }, 'null with the number 5'],
])('the ordering error of %j shows what is no secret', async (when, sides) => {
  const { error } = await run({ steps: [{ when, set: {} }] }, { pin: 'z9z', limit: 5 });
  expect(error.cause.message).toContain(`when.atLeast cannot compare ${sides}.`);
});

test('without fail and catch, a secret that is named as a part of an error leaves errors readable', async () => {
  const refuse = () => Promise.reject(new BusinessException('No', { code: 'no', details: 'why' }));
  const flow = {
    sensitive: ['errorCode', 'errorDetails'],
    steps: [{ module: 'm', operation: 'o' }],
  };
  const { error } = await run(flow, {}, { invoker: { invoke: refuse } });
  expect(error.cause.toJSON()).toMatchObject({ code: 'no', details: 'why' });
});

test("the flow's own timeout does not quote a secret", async () => {
  const { text, error } = await run({ timeout: '${pin}', steps: [{ set: {} }] }, { pin: 'z9z' });
  expect(error.cause.message).toContain('gave a secret string');
  expect(text).not.toContain('z9z');
});

test('a refused payload quotes neither the keys of a secret map nor a key that is a secret', async () => {
  const text = { type: 'string' };
  const signals = { go: { properties: { pins: text, note: text } } };
  const steps = [{ name: 'wait', waitFor: { signal: 'go' } }];
  const flows = [{ name: 'f', sensitive: ['pins'], signals, steps }];
  const { host, runs } = await startHost({
    flows,
    modules: {},
    store: sqliteStore({ file: tempFile() }),
  });
  await runs.start('f', {}, { runId: 'r' });
  const payload = { pins: { z9z: 'long-secret' }, note: { 'long-secret': 1, plain: 2 } };
  const error = await runs.signal('r', 'go', payload).catch((thrown) => thrown);
  await host.close();
  expect(error.message).toBe(
    'Invalid payload for signal "go" of flow "f": "pins" must be string, but is a map; ' +
      '"note" must be string, but is a map with "[masked]", "plain"',
  );
});
