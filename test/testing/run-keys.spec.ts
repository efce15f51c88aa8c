import { afterEach, describe, expect, test } from '@jest/globals';
import { SystemException } from 'bareflow';
import { startDurableTest, stubOperations } from 'bareflow/testing';

const [SECOND, DAY] = [1000, 86_400_000];
const work = (rest = {}) => ({ name: 'work', module: 'm', operation: 'work', ...rest });
const WITH_N = { input: { n: '${n}' } };

let durable;
afterEach(() => durable?.close());

/** `calls` has the time and the `n` of each call. */
async function begin(flows, operation = () => ({})) {
  const calls = [];
  const invoker = stubOperations({
    'm.work': (input, call) => (calls.push([durable.clock.now(), input.n]), operation(input, call)),
  });
  durable = await startDurableTest({ flows, invoker });
  const start = (runId, input?, options?) => durable.runs.start('f', input, { runId, ...options });
  return { calls, start, status: async (runId) => (await durable.runs.get(runId))?.status };
}

describe('rateLimit', () => {
  const flows = [{ name: 'f', steps: [work({ rateLimit: { limit: 2, per: '1m' } })] }];

  test('paces calls to the millisecond, also across a restart', async () => {
    const { calls, start } = await begin(flows);
    for (const id of 'abcd') await start(id);
    await durable.advance(45 * SECOND);
    await durable.restart();
    await durable.advance(DAY);
    expect(calls.map(([time]) => time / SECOND)).toEqual([0, 30, 60, 90]);
  });

  test('paces the items of one run at intervals too short to suspend for', async () => {
    const steps = [work({ rateLimit: { limit: 10, per: '1s' } })];
    const forEach = { items: [1, 2, 3, 4], concurrency: 4, steps };
    const { calls, start } = await begin([{ name: 'f', steps: [{ name: 'each', forEach }] }]);
    await start('a');
    await durable.advance(SECOND);
    expect(calls.map(([time]) => time)).toEqual([0, 100, 200, 300]);
  });
});

test('startAt holds a run until its time', async () => {
  const { calls, start, status } = await begin([{ name: 'f', steps: [work()] }]);
  await start('a', {}, { startAt: DAY });
  await durable.advance(DAY - 1);
  expect(await status('a')).toBe('queued');
  await durable.advance(1);
  expect([await status('a'), calls]).toEqual(['completed', [[DAY, undefined]]]);
});

describe('concurrency', () => {
  const flowsWith = (holdWhileWaiting) => [
    {
      name: 'f',
      concurrency: [{ limit: 1, holdWhileWaiting }],
      steps: [work(WITH_N), { name: 'rest', sleep: '1d' }, { ...work(WITH_N), name: 'again' }],
    },
  ];

  test('lets the next run in at the moment when a place is free, also after a restart', async () => {
    const { calls, start } = await begin(flowsWith(true));
    for (const n of [1, 2, 3]) await start(`r${n}`, { n });
    await durable.restart();
    await durable.advance(9 * DAY);
    expect(calls.map(([time, n]) => `${n} on day ${time / DAY}`).join(', ')).toBe(
      '1 on day 0, 1 on day 1, 2 on day 1, 2 on day 2, 3 on day 2, 3 on day 3',
    );
  });

  test('wakes runs that have given up their places', async () => {
    const { calls, start } = await begin(flowsWith(false));
    for (const n of [1, 2, 3]) await start(`r${n}`, { n });
    await durable.advance(9 * DAY);
    expect(calls.map(([time]) => time / DAY)).toEqual([0, 0, 0, 1, 1, 1]);
  });

  test('takes in a run whose time has come, and one that a transaction has started', async () => {
    const { calls, start } = await begin(flowsWith(false));
    await start('later', { n: 2 }, { startAt: SECOND });
    await durable.transaction((transaction) => start('joined', { n: 1 }, { transaction }));
    await durable.advance(SECOND);
    expect(calls).toEqual([
      [0, 1],
      [SECOND, 2],
    ]);
  });
});

test('a parent goes on at the moment when its child ends, and its timeout cancels one', async () => {
  const kid = { name: 'kid', steps: [{ name: 'rest', sleep: '1d' }] };
  const steps = [
    { name: 'first', run: { flow: 'kid' } },
    work(),
    { name: 'second', run: { flow: 'kid', id: 'slow' }, timeout: '1s' },
  ];
  const { calls, start } = await begin([{ name: 'f', steps }, kid]);
  await start('a');
  await durable.restart();
  await durable.advance(9 * DAY);
  expect(calls).toEqual([[DAY, undefined]]);
  const endedAt = DAY + SECOND;
  expect(await durable.runs.get('slow')).toMatchObject({ status: 'cancelled', endedAt });
  expect(await durable.runs.get('a')).toMatchObject({ error: { code: 'TIMEOUT' }, endedAt });
});

test('a run without end goes through one generation for each day', async () => {
  const steps = [work(), { name: 'rest', sleep: '1d' }, { name: 'again', continueAs: {} }];
  const { calls, start } = await begin([{ name: 'f', steps }]);
  await start('a');
  await durable.advance(2 * DAY);
  await durable.restart();
  await durable.advance(2 * DAY);
  expect(calls.map(([time]) => time / DAY)).toEqual([0, 1, 2, 3, 4]);
  expect(await durable.runs.get('a')).toMatchObject({ status: 'waiting', generation: 4 });
});

test('a signal in a transaction arrives by settle(), unless that is rolled back', async () => {
  const wait = { name: 'wait', waitFor: { signal: 'go' }, output: { n: '${n}' } };
  const { calls, start } = await begin([{ name: 'f', steps: [wait, work(WITH_N)] }]);
  await start('a');
  await durable.settle();
  const send = (transaction, n) => durable.runs.signal('a', 'go', { n }, { transaction });
  const failing = durable.transaction(async (transaction) => {
    await send(transaction, 1);
    throw new Error('no');
  });
  await expect(failing).rejects.toThrow('no');
  await durable.transaction((transaction) => send(transaction, 2));
  await durable.settle();
  expect(calls).toEqual([[0, 2]]);
});

test('a stub has progress and recordIn', async () => {
  const retried = work({ retry: { maxAttempts: 5 }, output: { by: '${by}' } });
  const seen = [];
  const { start } = await begin(
    [{ name: 'f', steps: [retried], output: { by: '${by}' } }],
    async (_input, call) => {
      seen.push(call.lastProgress);
      await call.progress({ row: call.attempt });
      await durable.transaction(async (transaction) => {
        await call.recordIn(transaction, { by: call.attempt });
        if (call.attempt === 1) throw new SystemException('Rolled back');
      });
      throw new SystemException('The answer to the commit was lost');
    },
  );
  await start('a');
  await durable.advance(DAY);
  expect(seen).toEqual([undefined, { row: 1 }]);
  expect((await durable.runs.result('a')).output).toEqual({ by: 2 });
});
