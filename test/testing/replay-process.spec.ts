import { describe, expect, test } from '@jest/globals';
import { FlowExecutor } from 'bareflow/runtime';
import { replay, startDurableTest, stubOperations } from 'bareflow/testing';
import { call, cancelAt, fails, run, undo } from '../support/scenario.js';

const flowOf = (steps, rest = {}) => ({ name: 'main', steps, ...rest });

async function record(flow, input = {}) {
  const { error, events } = await run(flow, input);
  const [start, end] = JSON.parse(JSON.stringify([events[0], events.at(-1)]));
  return error ?? { ...end, input: start.input };
}
const differenceOf = async (flow, edited, input?) =>
  (await replay(await record(flow, input), edited)).difference;

describe('an edit is found', () => {
  const pay = (rest) => flowOf([call('book', {}, undo()), fails('pay', 0, rest)]);
  const handled = { catch: [{ codes: ['NO'], steps: [call('tell', { why: '${errorCode}' })] }] };

  test.each([
    ['a new catch', {}, handled, 'new', 'tell'],
    [
      'a catch that no longer matches',
      handled,
      { catch: [{ codes: ['X'], steps: [] }] },
      'new',
      'book',
    ],
    [
      'a handler that reads otherwise',
      handled,
      { catch: [{ steps: [call('tell', { why: '${errorPath}' })] }] },
      'input',
      'tell',
    ],
    [
      'a new finally',
      {},
      { finally: [call('unlock', {}, { retry: { maxAttempts: 3 } })] },
      'new',
      'unlock',
    ],
    ['a finally that is gone', { finally: [call('unlock')] }, {}, 'missing', 'unlock'],
  ])('in %s', async (_name, before, after, kind, path) => {
    expect(await differenceOf(pay(before), pay(before))).toBeUndefined();
    expect(await differenceOf(pay(before), pay(after))).toMatchObject({ kind, path });
  });

  test('in a new commit, which keeps a call from being undone', async () => {
    const edited = flowOf([call('book', {}, { ...undo(), commit: true }), fails('pay')]);
    expect(await differenceOf(pay({}), edited)).toMatchObject({ kind: 'missing', path: 'book' });
  });

  test('in a new entry that parks', async () => {
    const edited = flowOf([fails('pay')], { catch: [{ park: true }] });
    expect((await differenceOf(flowOf([fails('pay')]), edited)).message).toBe(
      'The run: status was "failed", and is now "parked" (pay said no)',
    );
  });

  test('in a comparison, a set and a new exit', async () => {
    const flow = (atLeast, currency, ...first) =>
      flowOf([
        ...first,
        { name: 'init', set: { currency } },
        call('review', { in: '${currency}' }, { when: { value: '${total}', atLeast } }),
      ]);
    const after = (edited) => differenceOf(flow(5, 'EUR'), edited, { total: 7 });
    expect(await after(flow(7, 'EUR'))).toBeUndefined();
    expect(await after(flow(8, 'EUR'))).toMatchObject({ kind: 'missing', path: 'review' });
    expect(await after(flow('5', 'EUR'))).toMatchObject({ kind: 'error', path: 'review' });
    expect(await after(flow(5, 'JPY'))).toMatchObject({ kind: 'input', actual: 'JPY' });
    expect(await after(flow(5, 'EUR', { name: 'out', exit: true }))).toMatchObject({
      kind: 'new',
      path: 'out',
    });
  });

  test('in a comparison that no longer fails', async () => {
    const flow = (atLeast) => flowOf([call('a', {}, { when: { value: '${total}', atLeast } })]);
    expect(await differenceOf(flow('5'), flow(5), { total: 7 })).toMatchObject({
      kind: 'error',
      recorded: expect.stringContaining('cannot compare'),
      actual: null,
    });
  });

  test('in a call that has become a set', async () => {
    const difference = await differenceOf(flowOf([call('a')]), flowOf([{ name: 'a', set: {} }]));
    expect(difference.message).toBe('Step "a": input was {}, and is now null');
  });
});

describe('a secret', () => {
  const sensitive = { sensitive: ['pin'] };

  test.each([
    { equals: 1234 },
    { notEquals: 1234 },
    { in: [1234] },
    { in: '${pin}' },
    { isSet: true },
    { greaterThan: 1234 },
    { atLeast: 1234 },
    { lessThan: 1234 },
    { atMost: 1234 },
  ])('may make %j true, false or an error', async (operator) => {
    const when = { value: '${pin}', ...operator };
    const flow = (text) => flowOf([call('first', { text }), call('open', {}, { when })], sensitive);
    for (const pin of [1233, 1234, 1235, 'hunter2', null, [1]]) {
      expect({ pin, difference: await differenceOf(flow('a'), flow('a'), { pin }) }).toEqual({
        pin,
      });
      expect(await differenceOf(flow('a'), flow('b'), { pin })).toMatchObject({ path: 'first' });
    }
  });

  test.each([
    { when: '${pin}', steps: [call('a')] },
    { switch: { value: '${pin}', cases: { 1: [] }, default: [] } },
    { forEach: { items: '${pin}', steps: [call('a')] } },
    { forEach: { items: [1], concurrency: '${pin}', steps: [call('a')] } },
    call('a', {}, { timeout: '${pin}' }),
  ])('may be of a type that %j does not take', async (step) => {
    const flow = flowOf([{ name: 's', ...step }], sensitive);
    const error = await record(flow, { pin: { digits: 1234 } });
    expect(error.code).toBe('INVALID_VALUE');
    expect(await replay(error, flow)).toEqual({ matches: true, compared: 1 });
  });

  test('leaves the other comparisons of its condition as they are', async () => {
    const flow = (atLeast) => {
      const all = [
        { value: '${pin}', equals: 1234 },
        { value: '${total}', atLeast },
      ];
      return flowOf([call('open', {}, { when: { all } })], sensitive);
    };
    const input = { pin: 1234, total: 7 };
    expect(await differenceOf(flow(5), flow(8), input)).toMatchObject({ kind: 'missing' });
  });

  test('may be the code that a catch takes', async () => {
    const entries = ['other-code', 'secret-code'].map((code) => ({
      codes: [code],
      steps: [call(code)],
    }));
    const flow = flowOf([{ name: 'refuse', fail: { code: '${pin}' }, catch: entries }], sensitive);
    expect(await differenceOf(flow, flow, { pin: 'secret-code' })).toBeUndefined();
  });
});

test('a run that was cancelled during a commit matches', async () => {
  const ship = call('ship', { ms: 50, heed: true }, { commit: true });
  const flow = flowOf([call('charge', {}, undo()), ship]);
  const { error, undone } = await cancelAt(10, flow);
  expect(undone).toEqual([]);
  expect(await replay(error, flow)).toEqual({ matches: true, compared: 2 });
});

test('a run that was cancelled before it began matches', async () => {
  const flow = flowOf([{ name: 'init', set: { a: 1 } }]);
  const executor = new FlowExecutor({ flows: [flow], invoker: stubOperations({}) });
  const error = await executor
    .execute('main', {}, { signal: AbortSignal.abort() })
    .catch((thrown) => thrown);
  expect(await replay(error, flow)).toEqual({ matches: true, compared: 0 });
});

test('a commit in doubt matches both in process and in a durable run, which undoes nothing', async () => {
  const ship = call('ship', { fail: 'system' }, { commit: true });
  const flow = flowOf([{ name: 'both', parallel: [call('charge', {}, undo()), ship] }]);
  const invoker = stubOperations({
    'm.work': ({ fail }) => (fail ? Promise.reject(new Error('lost')) : {}),
  });
  const durable = await startDurableTest({ flows: [flow], invoker });
  const { runId } = await durable.runs.start('main');
  await durable.settle();
  const failed = await durable.runs.result(runId).catch((error) => error);
  await durable.close();

  expect(await replay(failed, flow)).toEqual({ matches: true, compared: 2 });
  expect(await replay(await record(flow), flow)).toEqual({ matches: true, compared: 3 });
});
