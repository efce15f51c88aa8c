import { copyFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { everyValue, valueTypes } from './every-value.js';
import { DAY, scene, sqlite, step } from './scene.js';

const exactly = (value) => inspect(value, { depth: null });

/** The host has the operations but not the flows, which have to come from the store. */
async function openCopy() {
  const backend = sqlite();
  copyFileSync('test/fixtures/format-1/runs.db', backend.file);
  const { open, clock, calls } = scene(
    ['reserve', 'charge', 'close', 'free'].map((name) => step(name)),
    {
      backend,
      engine: { valueTypes },
      encryption: { keys: [{ id: 'one', key: '1'.repeat(64) }] },
    },
  );
  await clock.advance(5000);
  const callsOf = (id) => calls.filter(({ runId }) => runId === id);
  const keysOf = (id) =>
    callsOf(id).map(({ path, attempt, idempotencyKey }) => `${path} ${attempt} ${idempotencyKey}`);
  return { ...(await open()), clock, callsOf, keysOf };
}

describe('a store of format 1', () => {
  it.each([
    ['waiting', ['close 1 1e794a60-adc5-84f2-b03a-158ac72961d4']],
    ['encrypted', ['close 1 6c2dcc74-8ccd-818d-8745-ae5ff0a38b39']],
    [
      'crashed',
      [
        'pay/parts[0]/charge 1 828df3c3-9fa3-89e6-b2e7-42440def94c0',
        'close 1 eba630fc-e62c-83f9-a618-a75a8e0b8ac2',
      ],
    ],
  ])('resumes its %s run, with every value', async (id, keys) => {
    const { runs, end, callsOf, keysOf, errors } = await openCopy();
    await runs.signal(id, 'delivered');
    const { status, trace } = await end(id);
    expect(keysOf(id)).toEqual(keys);
    expect(exactly(callsOf(id).at(-1).input)).toBe(exactly({ values: everyValue(), box: 7 }));
    expect(JSON.stringify(trace.entries[1].rawOutput.marker)).toMatch(/function/);
    expect([status, errors]).toEqual(['completed', []]);
  });

  it('keeps summaries and the ends of waits', async () => {
    const { runs, clock, end } = await openCopy();
    expect(await runs.get('waiting')).toMatchObject({
      attributes: { tenant: 'acme' },
      waitingFor: [{ path: 'delivered', signal: 'delivered', until: clock.now() + 14 * DAY }],
    });
    await clock.advance(14 * DAY);
    expect((await end('waiting')).error.cause.code).toBe('TIMEOUT');
  });

  it('resumes a run that was retried after its deadline', async () => {
    const { runs, end } = await openCopy();
    await runs.signal('retried', 'packed');
    expect((await end('retried')).status).toBe('completed');
  });

  it('reads and retries its failed run', async () => {
    const { runs, end, keysOf } = await openCopy();
    expect((await end('failed')).error.cause).toMatchObject({
      kind: 'business',
      code: 'DECLINED',
      details: { left: 5n },
      cause: { name: 'TypeError', message: 'card' },
    });
    await runs.retry('failed');
    expect((await end('failed')).status).toBe('completed');
    expect(keysOf('failed')).toEqual(['charge 2 d195a5ab-f8f2-8da6-8235-d96e947bed1d']);
  });

  it('retries the compensation of its cancelled run', async () => {
    const { runs, end, keysOf, callsOf } = await openCopy();
    await runs.retryCompensation('cancelled');
    expect(await end('cancelled')).toMatchObject({ status: 'cancelled', compensationErrors: [] });
    expect([...keysOf('cancelled'), callsOf('cancelled')[0].undoes]).toEqual([
      'reserve 2 29078629-3dc5-8e30-862a-6baa3bd2135d',
      'f0c87d2f-0f3f-8428-9801-4a80d5f02f6b',
    ]);
  });

  it.each(['completed', 'archived'])('reads its %s run', async (id) => {
    const { end, keysOf } = await openCopy();
    const { status, context } = await end(id);
    expect(exactly(context.values)).toBe(exactly(everyValue()));
    expect([status, keysOf(id)]).toEqual(['completed', []]);
  });
});
