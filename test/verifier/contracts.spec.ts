import { describe, expect, test } from '@jest/globals';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { of } from 'rxjs';
import * as v from 'valibot';
import { z } from 'zod';
import { DefaultModuleResolver, DefaultStepInvoker } from '../../libs/runtime/src/index.js';
import { FlowVerifier } from '../../libs/analysis/src/index.js';
import { checkContract, withContract } from '../../libs/runtime/src/internal.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { flow, harness, step } from '../support/harness.js';
import { catalogOf, DECLARED, expectMarked, yaml } from './support.js';

const zod = {
  input: z.object({
    amount: z.number(),
    currency: z.string().default('EUR'),
    note: z.string().nullish(),
  }),
  output: z.object({ chargeId: z.string(), fee: z.number().optional() }),
};
const bareValibot = {
  input: v.object({
    amount: v.number(),
    currency: v.optional(v.string(), 'EUR'),
    note: v.nullish(v.string()),
  }),
  output: v.object({ chargeId: v.string(), fee: v.optional(v.number()) }),
};
const valibot = {
  input: toStandardJsonSchema(bareValibot.input),
  output: toStandardJsonSchema(bareValibot.output),
};
const under = (contract) => ({ moduleResolver: catalogOf({ m: { o: contract, undo: {} } }) });

async function call(contract, input, answer) {
  const given = [];
  const o = withContract('m.o', contract, (each) => (given.push(each), answer));
  const { run } = harness(
    {},
    { invoker: new DefaultStepInvoker(new DefaultModuleResolver({ m: { o } })) },
  );
  const result = await run(
    flow([step('o', { input, output: { id: '${chargeId}' }, retry: { maxAttempts: 2 } })]),
  );
  return { given, context: result.context, error: result.trace.entries.at(-1).error };
}

describe.each([
  ['zod', zod],
  ['valibot', bareValibot],
])('at each call, %s', (_, contract) => {
  test.each([{ chargeId: 'c' }, Promise.resolve({ chargeId: 'c' }), of({ chargeId: 'c' })])(
    'passes on what the schemas give (%#)',
    async (answer) => {
      expect(await call(contract, { amount: 1, note: '${unset}' }, answer)).toEqual({
        given: [{ amount: 1, currency: 'EUR', note: null }],
        context: { id: 'c' },
        error: null,
      });
    },
  );

  test('refuses a wrong input before the operation', async () => {
    expect(await call(contract, { amount: '1' })).toMatchObject({
      given: [],
      error: {
        code: 'INVALID_STEP_INPUT',
        message: expect.stringMatching(/m\.o.*amount/),
        details: { problems: [{ path: 'amount' }] },
      },
    });
  });

  test.each([{ chargeId: 1 }, undefined])(
    'refuses the output %j, and does not call again',
    async (answer) => {
      const { given, error } = await call(contract, { amount: 1 }, answer);
      expect(given).toHaveLength(1);
      expect(error).toMatchObject({
        code: 'INVALID_STEP_OUTPUT',
        message: expect.stringContaining('chargeId'),
      });
    },
  );
});

test('an output schema that throws does not get the call repeated', async () => {
  const output = z.object({}).refine(() => JSON.parse('{'));
  const { given, error } = await call({ output }, {}, {});
  expect([given.length, error.code]).toEqual([1, 'INVALID_STEP_OUTPUT']);
});

test('a JSON Schema is no contract', () => {
  expect(() => checkContract('m.o', { input: { type: 'object' } })).toThrow(
    /input of m\.o must be a Standard Schema/,
  );
});

describe.each([
  ['zod', zod],
  ['valibot', valibot],
])('in the verifier, %s', (library, contract) => {
  // Only zod states that its output has no other keys.
  const absent = `«${library === 'zod' ? 'error' : 'warning'} unknown-output»`;
  test.each([
    'CALL, input: { amount: 1 }, output: { a: @chargeId, b: @fee, c: @id }',
    'CALL, «error missing-input»input: { note: a }',
    'CALL, input: { «error missing-input»amuont: 1 }',
    'CALL, input: { amount: 1, «warning unknown-input»colour: 1 }',
    `CALL, input: { amount: 1 }, output: { a: ${absent}@chargeID }`,
    'CALL, input: { amount: 1 }, compensate: { module: m, operation: undo, input: { a: @chargeId, b: «error unknown-name»@nope } }',
    'module: m, operation: undo, compensate: { module: m, operation: o, «error missing-input»input: {} }',
    'repeat: { while: @ok, maxIterations: 2, steps: [{ CALL, input: { amount: 1 }, output: { chargeId: @chargeId, fee: «warning stale-output»@fee } }] }',
  ])('%s', (each) => expectMarked(yaml(DECLARED, each), under(contract)));
});

test.each([
  ['a strict object', { input: z.strictObject({}) }, 'input: { «error unknown-input»a: 1 }'],
  ['a Date field', { input: z.object({ at: z.date() }) }, '«error missing-input»input: {}'],
  [
    'loose objects',
    { input: z.looseObject({}), output: z.looseObject({ a: z.string() }) },
    'input: { a: 1 }, output: { b: @b }',
  ],
  [
    'a union',
    { input: z.union([z.object({ a: z.number() }), z.object({ b: z.number() })]) },
    'input: { b: 1 }',
  ],
  ['a field that catches', { input: z.object({ a: z.number().catch(1) }) }, 'input: {}'],
  [
    'a transformed output',
    { output: z.object({ a: z.string() }).transform(({ a }) => ({ b: a })) },
    'output: { b: @b }',
  ],
  ['a schema without JSON Schema', bareValibot, 'input: {}, output: { b: @b }'],
])('the verifier copes with %s', (_, contract, keys) =>
  expectMarked(yaml(DECLARED, `CALL, ${keys}`), under(contract)),
);

describe('probes', () => {
  function verifierOf(probes, clock) {
    const moduleResolver = { resolve() {}, probes: () => new Map(Object.entries(probes)) };
    return new FlowVerifier({ flows: [], moduleResolver, clock });
  }

  test('run together, and each is reported', async () => {
    const clock = new ManualClock();
    let hung;
    const probes = {
      slow: () => clock.sleep(40),
      no: () => false,
      throws() {
        throw new Error('No route to postgres://app:hunter22@db');
      },
      hangs: (signal) => clock.sleep(1e9, (hung = signal)),
    };
    const verifying = verifierOf(probes, clock).verify({ timeoutMillis: 100 });
    await clock.advance(100);
    expect(await verifying).toEqual({
      ok: false,
      diagnostics: [],
      probes: {
        slow: { status: 'up', durationMillis: 40 },
        no: { status: 'down', durationMillis: 0, message: 'The probe answered false' },
        throws: { status: 'down', durationMillis: 0, message: 'No route to postgres[masked]' },
        hangs: { status: 'down', durationMillis: 100, message: expect.stringContaining('100 ms') },
      },
    });
    expect([hung.aborted, clock.pending]).toEqual([true, 0]);
  });

  test('run only on request, and leave no timer', async () => {
    const clock = new ManualClock();
    let calls = 0;
    const verifier = verifierOf({ db: () => ++calls }, clock);
    await verifier.check();
    expect(calls).toBe(0);
    expect(await verifier.verify()).toMatchObject({ ok: true });
    expect([calls, clock.pending]).toEqual([1, 0]);
    await expect(verifier.verify({ timeoutMillis: 0 })).rejects.toThrow('timeoutMillis');
  });
});
