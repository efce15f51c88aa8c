import { expect, test } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { BareFlowModule, FlowExecutor, Operation, StepModule } from 'bareflow';
import { stubOperations } from 'bareflow/testing';

const step = (operation, rest = {}) => ({ name: operation, module: 'shop', operation, ...rest });
const flow = {
  name: 'f',
  steps: [
    step('price', { input: { sku: '${sku}' }, output: { cents: '${cents}' } }),
    step('charge', { input: { cents: '${cents}' }, retry: { maxAttempts: 3 } }),
  ],
};
const execute = (invoker) =>
  new FlowExecutor({ flows: [flow], invoker }).execute('f', { sku: 'ab' });

@StepModule('shop')
class Shop {
  @Operation()
  price() {
    return { cents: 5 };
  }

  @Operation()
  charge() {
    throw new Error('real');
  }
}
const appOf = (options = {}) =>
  Test.createTestingModule({
    imports: [BareFlowModule.forRoot({ flows: [flow], ...options })],
    providers: [Shop],
  }).compile();

test('answers in turn, keeps the last answer, and records the calls', async () => {
  const stubs = stubOperations({
    'shop.price': async ({ sku }) => ({ cents: sku.length }),
    'shop.charge': [new Error('down'), null],
  });
  const { trace } = await execute(stubs);
  await execute(stubs);
  expect(trace.entries.map(({ error }) => error?.kind)).toEqual([undefined, 'system', undefined]);
  expect(stubs.inputsOf('shop.charge')).toEqual([{ cents: 2 }, { cents: 2 }, { cents: 2 }]);
  expect(stubs.calls[2]).toMatchObject({ operation: 'shop.charge', call: { attempt: 2 } });
  expect(() => stubs.inputsOf('shop.chrage')).toThrow(/shop\.charge/);
});

test('an operation with no stub fails, or goes to the fallback', async () => {
  const stubs = { 'shop.prize': {}, 'shop.charge': {} };
  await expect(execute(stubOperations(stubs))).rejects.toThrow(/no stub for "shop.price".*prize/);
  const fallback = { invoke: () => ({ cents: 9 }) };
  expect((await execute(stubOperations(stubs, { fallback }))).context.cents).toBe(9);
});

test.each([
  [{ charge: {} }, /named as in/],
  [{ 'a.b': 5 }, /"a.b" must be/],
  [{ 'a.b': [] }, /empty list/],
  [{ 'a.b': undefined }, /"a.b" must be/],
  [[], /takes stubs such as/],
])('refuses %j', (stubs, message) => {
  expect(() => stubOperations(stubs)).toThrow(message);
});

test('serves as the invoker of a Nest app', async () => {
  const invoker = stubOperations({ 'shop.price': { cents: 1 }, 'shop.charge': {} });
  const app = await appOf({ invoker });
  expect((await app.get(FlowExecutor).execute('f')).context.cents).toBe(1);
  await app.close();
});

test('stands in for part of a Nest app, and refuses a stub that nothing calls', async () => {
  const app = await (await appOf()).init();
  const misspelt = stubOperations({ 'shop.chrage': {} });
  await expect(misspelt.attachTo(app)).rejects.toThrow(/calls "shop.chrage".*shop\.charge/);

  const stubs = stubOperations({ 'shop.charge': {} });
  await stubs.attachTo(app);
  expect(stubs.inputsOf('shop.price')).toEqual([]);
  await app.get(FlowExecutor).execute('f');
  expect(stubs.inputsOf('shop.charge')).toEqual([{ cents: 5 }]);
  await app.close();
});

test('takes a stub that only a handler calls', async () => {
  const steps = [{ name: 'refuse', fail: {} }];
  const handler = [{ name: 'charge', module: 'shop', operation: 'charge' }];
  const app = await (
    await appOf({ flows: [{ name: 'f', steps, catch: [{ steps: handler }] }] })
  ).init();
  const stubs = stubOperations({ 'shop.charge': {} });
  await stubs.attachTo(app);
  await app.get(FlowExecutor).execute('f');
  expect(stubs.inputsOf('shop.charge')).toEqual([{}]);
  await app.close();
});
