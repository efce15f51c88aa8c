import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { replay } from '../../libs/testing/src/index.js';
import { Site } from '../chaos/processes.js';
import { chaosBuild, sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { serveContests } from './contest-app.js';
import { eventsIn, follow, serve, until } from './support.js';

jest.setTimeout(90_000);

const flows = [fileURLToPath(new URL('../chaos/flows', import.meta.url))];
const order = { millis: 0, lines: [0, 0], failures: 1, pause: 1, refuse: false };

describeWith('postgres', 'the API on PostgreSQL', () => {
  let server, site;
  beforeAll(async () => {
    server = await sharedPostgres();
    site = new Site(await chaosBuild());
  });
  afterAll(async () => {
    await site?.close();
    await server?.close();
  });

  async function serveWithoutWorker() {
    const postgres = await server.createDatabase();
    const store = postgresStore({ connectionString: postgres });
    return { postgres, ...(await serve('express', { flows, durable: { store, worker: false } })) };
  }

  it('starts, follows and steers runs that another process works on', async () => {
    const { postgres, base, get, post, reaches } = await serveWithoutWorker();
    const start = (runId) => post('flows/order/runs', order, { 'idempotency-key': runId });
    for (const runId of ['kept', 'kept', 'dropped']) expect((await start(runId)).status).toBe(202);
    const stream = await follow(`${base}/api/runs/kept/events`);

    const worker = await site.launch({ postgres, worker: { pollMillis: 20 } }).ready;
    await until(() => stream.text.includes('"signal":"approved"'));
    await post('runs/kept/signals/approved', { approver: 'a\0b' });
    await stream.ended;
    const events = eventsIn(stream.text);
    const { body: run } = await get('runs/kept');
    expect([events[0].data.status, events.at(-1).name]).toEqual(['queued', 'end']);
    expect(run).toMatchObject({ status: 'completed', output: { approver: 'a\0b' } });
    expect(events.flatMap(({ id, data }) => (id ? [data] : []))).toEqual(run.trace.items);
    const resumed = await get('runs/kept/events', { 'last-event-id': `${run.trace.lastSeq - 1}` });
    expect(eventsIn(resumed.text).map(({ name }) => name)).toEqual(['item', 'status', 'end']);
    const recording = (await get('runs/kept/export')).body;
    expect(await replay(recording, run.definition)).toMatchObject({ matches: true });

    await reaches('dropped', 'waiting');
    await post('runs/dropped/cancel');
    await reaches('dropped', 'cancelled');
    expect((await get('runs/dropped')).body.steps).toContainEqual({
      step: 'charge',
      state: 'undone',
      attempts: 1,
    });
    expect((await post('runs/dropped/retry')).body.code).toBe('NOT_RETRYABLE');
    const waited = await post('flows/errand/runs?wait=30', { millis: 0, deadlyWhile: '' });
    expect(waited).toMatchObject({ status: 200, body: { status: 'completed' } });

    const query = 'runs?flow=order&status=completed,cancelled&from=1&limit=1';
    const first = (await get(query)).body;
    const second = (await get(`${query}&cursor=${first.nextCursor}`)).body;
    const listed = [...first.runs, ...second.runs].map(({ runId }) => runId);
    expect([listed.toSorted(), second.nextCursor]).toEqual([['dropped', 'kept'], null]);
    expect((await get('flows/order')).body.statistics.byStatus).toEqual({
      completed: 1,
      cancelled: 1,
    });
    expect(worker.backgroundErrors).toEqual([]);
    await worker.kill('SIGTERM');
  });

  it('takes no odd parameter for a failure of the store', async () => {
    const store = postgresStore({ connectionString: await server.createDatabase() });
    const { get, execute } = await serveContests({ store });
    const { executionId } = await execute();
    const encoded = (text) => Buffer.from(text).toString('base64url');
    const largest = '9'.repeat(15);
    const expected = {
      'runs/a%00b': 400,
      'runs?flow=a%00b': 400,
      [`runs?from=${largest}&to=0000-01-01T00:00:00Z`]: 200,
      [`runs?cursor=${encoded(`${largest}9:a`)}`]: 200,
      [`runs?cursor=${encoded('1:a\0b')}`]: 400,
      'flows/a%00b': 404,
      'contests/packing': 200,
      'contests/packing/executions/a%00b': 404,
      [`contests/packing/executions/${executionId}?offset=${largest}`]: 200,
      [`contests/packing?cursor=${encoded('[1,"a\\u0000b"]')}`]: 200,
      [`contests/packing?cursor=${encoded('[1e300,"a"]')}`]: 200,
      [`contests/packing?cursor=${encoded('[0.5,"a"]')}`]: 200,
    };
    const found = {};
    for (const path of Object.keys(expected)) found[path] = (await get(path)).status;
    expect(found).toEqual(expected);
  });
});
