import { describe, expect, it } from '@jest/globals';
import { answers, flow, harness, step } from '../../../../test/support/harness.js';
import { BusinessException, FlowDefinitionException, SystemException } from '../index.js';

// Providers hold keys that were made this way. If this test fails, mend the code, not the key.
const PINNED_KEY = 'b69d3c0e-e43a-8abf-bbf6-c37f2b5bff30';

async function keysOf(definition, runId, operations = {}) {
  const { run, calls } = harness(operations);
  await run(definition, {}, { runId });
  return calls.map(({ call }) => call.idempotencyKey);
}

describe('the call argument', () => {
  it('says where the call stands, and survives a spread', async () => {
    const { run, calls } = harness();
    const options = { runId: 'order-1', attributes: { tenant: 't' } };
    await run(flow([step('charge')], { name: 'checkout' }), {}, options);
    expect({ ...calls[0].call }).toEqual({
      ...options,
      flowName: 'checkout',
      stepName: 'charge',
      path: 'charge',
      attempt: 1,
      signal: expect.any(AbortSignal),
      idempotencyKey: PINNED_KEY,
    });
    expect(calls[0].call.signal.aborted).toBe(false);
  });

  it('has a key of fixed length for each flow, run and step', async () => {
    const keys = [];
    for (const name of ['a', 'a","b', 'x'.repeat(500)]) {
      for (const runId of ['b', 'b","c', '顧客']) {
        keys.push(...(await keysOf(flow([step('c'), step('d')], { name }), runId)));
      }
    }
    expect(new Set(keys).size).toBe(18);
    for (const key of keys) expect(key).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  });

  it('keeps its key over attempts, until a business error', async () => {
    const definition = flow([
      step('a', { retry: { maxAttempts: 4 }, onError: { action: 'RETRY' } }),
    ]);
    const down = new SystemException('down');
    const same = await keysOf(definition, 'r', { a: answers(down, new Error('x')) });
    expect([same.length, new Set(same).size]).toEqual([5, 1]);
    const keys = await keysOf(definition, 'r', {
      a: answers(down, new BusinessException('no'), down, {}),
    });
    expect(keys).toEqual([same[0], same[0], keys[2], keys[2]]);
    expect(keys[2]).not.toBe(same[0]);
  });
});

describe('options', () => {
  it.each([
    [{ invoker: undefined }, 'invoker must be an object with invoke(), but is undefined'],
    [{ evaluator: {} }, 'evaluator must be an object with evaluateInput() and evaluateOutput()'],
    [{ evaluators: { mine: 1 } }, 'evaluators.mine must be'],
    [{ clock: { now: Date.now } }, 'clock must be an object with now() and sleep()'],
    [{ listener: () => {} }, 'listener must be an object with onEvent(), but is a function'],
    [{ flows: [] }, 'flows must be an object with resolve()'],
    [{ valueTypes: [{}] }, 'valueTypes[0] must be'],
    [{ valueTypes: {} }, 'The option valueTypes must be'],
    [{ onListenerError: {} }, 'The option onListenerError must be'],
    [{ generateRunId: 'id' }, 'The option generateRunId must be'],
    [{ cancelGraceMillis: -1 }, 'cancelGraceMillis must be a whole number, 0 or more'],
    [{ limits: 5 }, 'limits must be a plain object, but is the number 5'],
    [{ limits: { maxSteps: 0 } }, 'limits.maxSteps must be a whole number, 1 or more'],
    [{ limits: { maxStep: 1 } }, 'There is no option limits.maxStep. The limits are:'],
  ])('refuses %j', (options, text) => {
    expect(() => harness({}, options)).toThrow(text);
  });

  it.each(['', 5, 'a\nb', 'x'.repeat(256)])('refuses a run id (%#)', async (runId) => {
    await expect(harness().run(flow([step('a')]), {}, { runId })).rejects.toThrow('runId must be');
  });

  it('refuses a generated run id that would give all runs one idempotency key', async () => {
    const { run } = harness({}, { generateRunId: () => undefined });
    await expect(run(flow([step('a')]))).rejects.toThrow('generateRunId');
  });

  it.each([{ steps: [] }, { evaluator: 'none' }, { inputSchema: {} }, { sensitive: ['pin'] }])(
    'starts no run of a flow that it cannot honour: %j',
    async (keys) => {
      const { run, events } = harness();
      await expect(run(flow([step('a')], keys))).rejects.toBeInstanceOf(FlowDefinitionException);
      expect(events).toEqual([]);
    },
  );
});
