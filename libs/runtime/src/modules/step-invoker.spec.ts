import { runInNewContext } from 'node:vm';
import { describe, expect, jest, test } from '@jest/globals';
import { EMPTY, Observable, of, throwError } from 'rxjs';
import { BusinessException } from '../../../core/src/index.js';
import { FlowEngine } from '../../../platform/src/index.js';
import { DefaultModuleResolver } from './module-resolver.js';
import { DefaultStepInvoker } from './step-invoker.js';

const invokerOf = (module, options) =>
  new DefaultStepInvoker(new DefaultModuleResolver({ orders: module }), options);
const run = async (place, options, call = { signal: new AbortController().signal }) =>
  invokerOf({ place }, options).invoke('orders', 'place', Object.freeze({ id: 1 }), call);
const fail = (error) => () => {
  throw error;
};

test('operations are own and inherited methods, in any realm, and no getter runs', () => {
  const source = `class A { inherited() {} hidden() {} }
    new (class extends A { own = () => {}; hidden = 1; get trap() { throw new Error('ran'); } })`;
  const resolver = new DefaultModuleResolver(
    new Map([
      ['instance', runInNewContext(source)],
      ['statics', runInNewContext('(class { static make() {} })')],
    ]),
  );
  const names = [...resolver.catalog().values()].map((operations) => [...operations.keys()]);
  expect(names).toEqual([['own', 'inherited'], ['make']]);
  for (const name of ['constructor', 'toString', '__proto__', 'call', 'trap', 'hidden']) {
    for (const module of ['instance', 'statics']) {
      expect(() => new DefaultStepInvoker(resolver).invoke(module, name, {}, {})).toThrow(
        'has no operation',
      );
    }
  }
});

test.each([
  ['order', 'place', 'UNKNOWN_MODULE', '"orders"'],
  ['orders', 'palce', 'UNKNOWN_OPERATION', '"place"'],
])('%s.%s is %s', async (module, operation, code, nearest) => {
  const invoke = async () => invokerOf({ place() {} }).invoke(module, operation, {}, {});
  await expect(invoke()).rejects.toMatchObject({
    kind: 'stepExecution',
    code,
    message: expect.stringContaining(`Did you mean ${nearest}?`),
  });
});

test('a synchronous operation stays synchronous, keeps its this, and the call is not read', () => {
  const module = {
    tax: 2,
    place(input) {
      return { total: input.net + this.tax };
    },
  };
  const call = new Proxy({}, { get: fail(new Error('read')) });
  expect(invokerOf(module).invoke('orders', 'place', { net: 1 }, call)).toEqual({ total: 3 });
});

test('a resolver may answer later', async () => {
  const invoker = new DefaultStepInvoker({ resolve: async () => ({ place: () => ({ a: 1 }) }) });
  await expect(invoker.invoke('orders', 'place', {}, {})).resolves.toEqual({ a: 1 });
});

test('an operation does not start when its call was aborted while the resolver worked', async () => {
  const calls = [];
  const invoker = new DefaultStepInvoker({ resolve: async () => ({ place: () => calls.push(1) }) });
  const controller = new AbortController();
  const answer = invoker.invoke('orders', 'place', {}, { signal: controller.signal });
  controller.abort(new Error('cancelled'));
  await expect(answer).rejects.toThrow('cancelled');
  expect(calls).toEqual([]);
});

describe.each([
  ['a throw', fail],
  ['a rejection', (error) => () => Promise.reject(error)],
  ['an Observable error', (error) => async () => throwError(() => error)],
])('%s', (_, failing) => {
  const cause = new Error('down');
  const ours = new BusinessException('no');

  test('of ours passes unasked', () =>
    expect(run(failing(ours), { classifyError: () => 'system' })).rejects.toBe(ours));

  test.each([
    ['no classifier', undefined, 'system'],
    ['a kind', () => 'business', 'business'],
    ['an exception', (error) => new BusinessException('no', { cause: error }), 'business'],
    ['a classifier that throws', fail(new Error('slip')), 'system'],
    ['a wrong answer', () => 'toString', 'system'],
  ])('keeps its cause with %s', async (_, classifyError, kind) => {
    const error = await run(failing(cause), { classifyError }).catch((thrown) => thrown);
    expect(error.kind).toBe(kind);
    expect(error.cause).toBe(cause);
  });
});

test('an Observable gives its last value; a mere subscribe method is not called', async () => {
  await expect(run(() => of({ n: 1 }, { n: 2 }))).resolves.toEqual({ n: 2 });
  await expect(run(async () => EMPTY)).resolves.toBeUndefined();
  const newsletter = { subscribe: fail(new Error('called')) };
  await expect(run(() => newsletter)).resolves.toBe(newsletter);
});

test('an abort unsubscribes', async () => {
  const [controller, teardown] = [new AbortController(), jest.fn()];
  const running = run(() => new Observable(() => teardown), {}, { signal: controller.signal });
  controller.abort(new Error('late'));
  await expect(running).rejects.toThrow('late');
  expect(teardown).toHaveBeenCalledTimes(1);
});

test.each([(input) => (input.id = 2), (input) => (input.more = 2), (input) => delete input.id])(
  'changing the input says why it fails (%#)',
  (change) => expect(run(change)).rejects.toThrow(/frozen.*Change a copy/),
);

test('an engine makes every call through the invoke of a subclass or a spy', async () => {
  const resolver = new DefaultModuleResolver({ orders: { place: async () => ({ id: 1 }) } });
  const steps = [{ name: 'place', module: 'orders', operation: 'place', output: { id: '${id}' } }];
  const idFrom = async (invoker) =>
    (await new FlowEngine({ invoker }).execute({ name: 'order', steps })).context.id;
  class Doubling extends DefaultStepInvoker {
    async invoke(...given) {
      return { id: (await super.invoke(...given)).id * 2 };
    }
  }
  const spied = new DefaultStepInvoker(resolver);

  expect(await idFrom(new Doubling(resolver))).toBe(2);
  expect(await idFrom(spied)).toBe(1);
  jest.spyOn(spied, 'invoke').mockResolvedValue({ id: 3 });
  expect(await idFrom(spied)).toBe(3);
});
