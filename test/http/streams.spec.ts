import { describe, expect, it, jest } from '@jest/globals';
import { DurableHost } from '../../libs/durable/src/internal.js';
import { FlowHttpModule } from '../../src/http/index.js';
import { meteredSqlite, QUIET } from '../durable/metered.js';
import { eventsIn, follow, PLATFORMS, serve, until } from './support.js';

const range = (count) => [...Array(count).keys()];

it('polls once for all idle readers, however many and of however many runs', async () => {
  const { meter, options } = meteredSqlite();
  const { app, base, runs, reaches } = await serve('express', {
    durable: { ...options(), worker: QUIET },
  });
  const ids = range(10).map(String);
  for (const runId of ids) await runs.start('approval', { doc: 'x'.repeat(100_000) }, { runId });
  for (const id of ids) await reaches(id, 'waiting');
  const streams = await Promise.all(
    range(50).map((index) => follow(`${base}/api/runs/${index % 10}/events`)),
  );
  await until(() => streams.every(({ text }) => text.includes('event: status')));

  const get = jest.spyOn(app.get(DurableHost).services.store, 'get');
  const polls = () => get.mock.calls.filter(([id]) => id === '0').length;
  await until(() => polls() >= 2);
  get.mockClear();
  meter.take();
  await until(() => polls() >= 5);
  const { queries, rows, bytesRead } = meter.take();
  // A poll may be under way at either end of the count.
  expect(queries).toBeLessThanOrEqual(polls() + 1);
  expect(rows).toBeLessThanOrEqual(10 * (polls() + 1));
  expect(bytesRead / rows).toBeLessThan(1000);

  for (const id of ids) await runs.signal(id, 'ok', { state: 'done' });
  await Promise.all(streams.map(({ ended }) => ended));
  const outlines = streams.map(({ text }) => eventsIn(text).flatMap(({ id }) => id ?? []));
  expect(outlines).toEqual(Array(50).fill([1, 2]));
});

describe.each(PLATFORMS)('maxStreams on %s', (platform) => {
  it('holds for requests that come together, and frees the place of one that leaves', async () => {
    const { app, base, runs, get, request } = await serve(platform, {
      http: { maxStreams: 2 },
      durable: { worker: false },
      prepare: (each) => each.useGlobalInterceptors({ intercept: (_, next) => next.handle() }),
    });
    await runs.start('approval', {}, { runId: 'r' });
    for (const _ of range(3)) await request('/api/runs/r/events', { method: 'HEAD' });

    const { store } = app.get(DurableHost).services;
    const real = store.get.bind(store);
    const together = [];
    jest.spyOn(store, 'get').mockImplementation(async (id) => {
      if (together.length < 5) {
        await new Promise((go) => together.push(go) === 5 && together.forEach((each) => each()));
      }
      return real(id);
    });
    const leave = new AbortController();
    const open = (init?) => fetch(`${base}/api/runs/r/events`, init);
    const answers = await Promise.all(range(5).map(() => open({ signal: leave.signal })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 503, 503, 503]);
    expect((await get('runs/r/events')).body).toMatchObject({
      code: 'TOO_MANY_STREAMS',
      detail: '2 event streams are open, which is the most that maxStreams allows',
    });

    leave.abort();
    const stay = [];
    await until(async () => stay.push(await open()) && stay.filter(({ ok }) => ok).length === 2);
    expect((await open()).status).toBe(503);
  });
});

it('refuses a maxStreams that is no count', () => {
  expect(() => FlowHttpModule.forRoot({ allowUnauthenticated: true, maxStreams: 0 })).toThrow(
    'maxStreams must be a whole number, 1 or more, but is the number 0',
  );
});
