import { AsyncLocalStorage } from 'node:async_hooks';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { DefaultStepInvoker, FlowYamlParser } from '../../runtime/src/index.js';
import { createEngine } from '../../runtime/src/internal.js';
import { FlowEngine } from './flow-engine.js';
import { systemClock, usesNodeTimers } from './timers.js';

const step = (name, more?) => ({ name, module: 'm', operation: name, ...more });
const flowOf = (...steps) => ({ name: 'f', steps });
const invokerOf = (operations) => new DefaultStepInvoker({ resolve: () => operations });

describe('timeouts', () => {
  const timeout = { timeoutMillis: 20 };

  afterEach(() => {
    jest.restoreAllMocks();
    jest.useRealTimers();
  });

  test('a run goes on in the async context of the step that timed out, not of an earlier one', async () => {
    expect(usesNodeTimers(systemClock)).toBe(true);
    const tenant = new AsyncLocalStorage();
    const invoker = invokerOf({
      signIn: () => tenant.enterWith('acme'),
      hang: () => new Promise(() => {}),
      read: () => ({ tenant: tenant.getStore() }),
    });
    const flow = flowOf(
      step('signIn', timeout),
      step('hang', { ...timeout, onError: { action: 'CONTINUE' } }),
      step('read', { output: { tenant: '${tenant}' } }),
    );
    const { context } = await tenant.run('nobody', () => new FlowEngine({ invoker }).execute(flow));
    expect(context).toEqual({ tenant: 'acme' });
  });

  test('work where setTimeout gives a number, as in jsdom', async () => {
    const original = setTimeout;
    jest.spyOn(globalThis, 'setTimeout').mockImplementation((...args) => +original(...args));
    const engine = new FlowEngine({ invoker: invokerOf({ a() {}, b() {} }) });
    const result = await engine.execute(flowOf(step('a', timeout), step('b', timeout)));
    expect(result.status).toBe('completed');
  });

  test('an answer that came first wins when fake timers pass both in one go', async () => {
    jest.useFakeTimers();
    const invoker = { invoke: () => new Promise((resolve) => setTimeout(resolve, 10)) };
    const run = new FlowEngine({ invoker }).execute(flowOf(step('a', timeout)));
    jest.advanceTimersByTime(100);
    expect((await run).status).toBe('completed');
  });
});

test.each([
  [
    'a mock that has every method',
    (invoke) => new Proxy({ invoke }, { get: (mock, key) => mock[key] ?? (() => {}) }),
  ],
  [
    'a proxy around the default invoker',
    (invoke) =>
      new Proxy(invokerOf({ a() {} }), {
        get: (target, key) => (key === 'invoke' ? invoke : target[key]?.bind(target)),
      }),
  ],
  [
    'the default invoker with invoke replaced',
    (invoke) => Object.assign(invokerOf({ a() {} }), { invoke }),
  ],
])('invoke() of %s gets the call', async (_, invokerWith) => {
  const invoke = jest.fn();
  await createEngine({ invoker: invokerWith(invoke) }).execute(flowOf(step('a')));
  expect(invoke).toHaveBeenCalledTimes(1);
});

test('a flow with sub-flows that is cancelled right after execute() calls nothing, cached or not', async () => {
  const parse = (flow) => new FlowYamlParser().parse(JSON.stringify(flow));
  const inner = parse({ name: 'inner', steps: [step('a')] });
  const outer = parse(flowOf({ name: 'sub', flow: 'inner' }));
  const invoke = jest.fn();
  const engine = new FlowEngine({ invoker: { invoke }, flows: { resolve: () => inner } });
  for (let round = 0; round < 2; round++) {
    const controller = new AbortController();
    const run = engine.execute(outer, {}, { signal: controller.signal });
    controller.abort();
    await expect(run).rejects.toMatchObject({ code: 'CANCELLED' });
  }
  expect(invoke).not.toHaveBeenCalled();
});
