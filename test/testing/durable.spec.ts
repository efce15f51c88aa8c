import { setTimeout as reallyWait } from 'node:timers/promises';
import { afterEach, describe, expect, test } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { BareFlowModule } from 'bareflow';
import { DurableFlowsModule } from 'bareflow/durable';
import { startDurableTest, stubOperations } from 'bareflow/testing';

const DAY = 86_400_000;
const sleep = (name, millis) => ({ name, sleep: { millis } });
const work = (name, rest = {}) => ({ name, module: 'm', operation: 'work', ...rest });
const nestApp = (options, store) =>
  Test.createTestingModule({
    imports: [BareFlowModule.forRoot(options), DurableFlowsModule.forRoot({ store })],
  }).compile();

let durable;
afterEach(() => durable?.close());

describe.each([
  ['without Nest', (engine) => engine],
  [
    'with Nest',
    (engine) =>
      ({ clock, store }) =>
        nestApp({ ...engine, clock }, store),
  ],
])('%s', (_name, subjectOf) => {
  async function begin(steps, operation = () => ({}), options = {}) {
    const times = [];
    const invoker = stubOperations({
      'm.work': (input, call) => (times.push(durable.clock.now()), operation(input, call)),
    });
    durable = await startDurableTest(
      subjectOf({ flows: [{ name: 'f', steps }], invoker }),
      options,
    );
    const { runId } = await durable.runs.start('f');
    return { times, runId, status: async () => (await durable.runs.get(runId)).status };
  }

  test('each sleep of a chain counts from the end of the one before', async () => {
    const lengths = [DAY, 50, 2 * DAY, 1, DAY];
    const steps = lengths.flatMap((millis, index) => [
      sleep(`s${index}`, millis),
      work(`w${index}`),
    ]);
    const { times, status } = await begin(steps, () => reallyWait(5));
    await durable.advance(30 * DAY);
    expect(times).toEqual([DAY, DAY + 50, 3 * DAY + 50, 3 * DAY + 51, 4 * DAY + 51]);
    expect([await status(), durable.clock.now()]).toEqual(['completed', 30 * DAY]);
  });

  test('a run survives restarts, and wakes neither early nor late', async () => {
    const approval = { name: 'approval', waitFor: { signal: 'go' } };
    const steps = [work('a'), sleep('short', 20), sleep('long', 3 * DAY), approval, work('b')];
    const { times, runId, status } = await begin(steps);
    await durable.restart();
    await durable.advance(DAY);
    await durable.restart();
    await durable.runs.signal(runId, 'go');
    await durable.advance(2 * DAY + 19);
    expect(await status()).toBe('waiting');
    await durable.advance(1);
    expect([await status(), times]).toEqual(['completed', [0, 3 * DAY + 20]]);
  });

  test('more runs than the worker takes at once all wake on time', async () => {
    const { times } = await begin([sleep('s', DAY), work('w')]);
    for (let more = 0; more < 119; more++) await durable.runs.start('f');
    await durable.advance(2 * DAY);
    expect(times).toEqual(Array(120).fill(DAY));
  });

  test('a call that waits for the clock times out, and is tried again', async () => {
    const step = work('w', { timeoutMillis: 5000, retry: { maxAttempts: 2, delayMillis: DAY } });
    const { times, status } = await begin([step], (_, call) =>
      durable.clock.sleep(DAY, call.signal),
    );
    await durable.advance(2 * DAY);
    expect([await status(), times]).toEqual(['failed', [0, DAY + 5000]]);
  });

  test('a call that never answers is named', async () => {
    await begin([work('w')], () => new Promise(() => {}), { patienceMillis: 300 });
    await expect(durable.settle()).rejects.toThrow('m.work (step "w") has not answered');
  });
});

test("an app without the test's clock is refused", async () => {
  const starting = startDurableTest(({ store }) => nestApp({ flows: [] }, store));
  await expect(starting).rejects.toThrow("with the test's clock");
});
