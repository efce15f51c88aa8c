import { describe, expect, test } from '@jest/globals';
import { FlowEngine } from '../../platform/src/index.js';
import {
  CompositeFlowEngineEventListener,
  FlowExecutor,
  DefaultModuleResolver,
  DefaultStepInvoker,
} from './index.js';

const flow = {
  name: 'echo',
  steps: [
    { name: 's', module: 'm', operation: 'echo', input: { n: '${n}' }, output: { got: '${n}' } },
  ],
};
const invoker = new DefaultStepInvoker(
  new DefaultModuleResolver({ m: { echo: async (input) => input } }),
);
const find = (name) => (name === 'echo' ? flow : undefined);
const names = () => ['echo'];

describe.each([
  ['a list', () => ({ flows: [flow], invoker })],
  ['a resolver', () => ({ flows: { resolve: find, names }, invoker })],
  ['an async resolver', () => ({ flows: { resolve: async (name) => find(name), names }, invoker })],
  ['an engine', () => ({ flows: [flow], engine: new FlowEngine({ invoker }) })],
])('an executor with %s', (_, options) => {
  test('keeps 1,000 runs apart', async () => {
    const executor = new FlowExecutor(options());
    const numbers = [...Array(1000).keys()];
    const results = await Promise.all(
      numbers.map((n) => executor.execute('echo', { n }, { runId: `r${n}` })),
    );
    expect(results.map(({ runId, context }) => [runId, context.got])).toEqual(
      numbers.map((n) => [`r${n}`, n]),
    );
  });

  test('rejects an unknown flow', () =>
    expect(new FlowExecutor(options()).execute('ehco')).rejects.toMatchObject({
      diagnostics: [{ code: 'unknown-flow', suggestion: 'Did you mean "echo"?' }],
    }));
});

test('refuses options that it cannot honour', () => {
  const engine = new FlowEngine({ invoker });
  expect(() => new FlowExecutor({ flows: 'flows', invoker })).toThrow('must be a list');
  expect(() => new FlowExecutor({ flows: [], engine, invoker })).toThrow('invoker has no effect');
});

describe('the composite listener', () => {
  const throwing = {
    onEvent({ type }) {
      if (type === 'FlowStart') throw new Error('threw');
    },
  };
  const rejecting = {
    onEvent: ({ type }) => type === 'StepEnd' && Promise.reject(new Error('rejected')),
  };

  test.each(['its own', "the engine's"])(
    'isolates failures and tells %s handler',
    async (whose) => {
      const [errors, seen] = [[], []];
      const handler = (error, event) => errors.push(`${event.type} ${error.message}`);
      const [own, onListenerError] = whose === 'its own' ? [handler] : [undefined, handler];
      const listeners = [throwing, rejecting, { onEvent: ({ type }) => seen.push(type) }];
      const listener = new CompositeFlowEngineEventListener(listeners, own);
      await new FlowExecutor({ flows: [flow], invoker, listener, onListenerError }).execute('echo');
      await new Promise(setImmediate);
      expect(errors).toEqual(['FlowStart threw', 'StepEnd rejected']);
      expect(seen).toEqual(expect.arrayContaining(['FlowStart', 'StepEnd', 'FlowEnd']));
    },
  );

  test('loses none of several errors', () => {
    const listener = new CompositeFlowEngineEventListener([throwing, throwing]);
    expect(() => listener.onEvent({ type: 'FlowStart' })).toThrow('2 listeners failed');
  });

  test('is idle only while all are', () => {
    const waking = { idle: true, onEvent() {} };
    const listener = new CompositeFlowEngineEventListener([{ ...waking }, waking]);
    expect(listener.idle).toBe(true);
    waking.idle = false;
    expect(listener.idle).toBe(false);
  });
});
