import { once } from 'node:events';
import { get as httpGet } from 'node:http';
import { describe, expect, it, jest } from '@jest/globals';
import { DurableHost } from '../../libs/durable/src/internal.js';
import { call, eventsIn, FLOWS, follow, PLATFORMS, serve, until } from './support.js';

const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

const bulky = {
  name: 'bulky',
  steps: [
    { name: 'each', forEach: { items: [...Array(60).keys()], steps: [call('load', 'load')] } },
  ],
};
const load = () => ({ text: 'x'.repeat(500_000) });

describe.each(PLATFORMS)('server-sent events on %s', (platform) => {
  it('follows a run that another app works on, and resumes after an id', async () => {
    const watcher = await serve(platform, {
      durable: { worker: false },
      http: { keepAliveMillis: 20 },
    });
    await watcher.runs.start('approval', {}, { runId: 'r' });
    const stream = await follow(`${watcher.base}/api/runs/r/events`);
    expect(stream.headers.get('content-type')).toMatch(/^text\/event-stream/);
    await until(() => stream.text.includes(': keep-alive\n\n'));

    await serve(platform, { file: watcher.file });
    await until(() => stream.text.includes('"status":"waiting"'));
    await watcher.post('runs/r/signals/ok', { state: 'line\n\nevent: end' });
    await stream.ended;
    const events = eventsIn(stream.text);
    expect(events[0]).toMatchObject({ name: 'status', data: { status: 'queued' } });
    expect(events.filter(({ name }) => name !== 'status')).toMatchObject([
      { id: 1, name: 'item', data: { path: 'ask', overwritten: {} } },
      { id: 2, name: 'item', data: { path: 'answer', overwritten: { state: 'asked' } } },
      { name: 'end', data: { status: 'completed' } },
    ]);

    const resumed = await watcher.get('runs/r/events?after=0', { 'last-event-id': '1' });
    expect(eventsIn(resumed.text).map(({ id, name }) => id ?? name)).toEqual([2, 'status', 'end']);
  });

  it('holds back while the reader does, and loses nothing', async () => {
    const { app, base, runs } = await serve(platform, { flows: [bulky], work: { load } });
    await runs.result((await runs.start('bulky', {}, { runId: 'r' })).runId);
    const arrived = once(app.getHttpServer(), 'request');
    const [reader] = await once(httpGet(`${base}/api/runs/r/events`), 'response');
    const [, response] = await arrived;
    await until(() => response.writableNeedDrain);
    await pause(300);
    expect(response.writableEnded).toBe(false);
    expect(response.writableLength).toBeLessThan(1_100_000);

    const events = eventsIn(Buffer.concat(await reader.toArray()).toString());
    expect(events.flatMap(({ id }) => id ?? [])).toEqual(
      Array.from({ length: 60 }, (_, index) => index + 1),
    );
  });

  it('stops asking the store when the clients have left', async () => {
    const { app, base, runs, reaches, request } = await serve(platform);
    const { services, completions } = app.get(DurableHost);
    await runs.start('approval', {}, { runId: 'r' });
    await reaches('r', 'waiting');
    const leave = new AbortController();
    const { signal } = leave;
    const stream = await follow(`${base}/api/runs/r/events`, { signal });
    const waiting = request('/api/flows/approval/runs?wait=60', { method: 'POST', signal });
    await until(() => completions.waiters.size === 1);
    leave.abort();
    await Promise.allSettled([stream.ended, waiting]);
    await until(() => completions.waiters.size === 0);
    await pause(100);
    const asked = jest.spyOn(services.store, 'get');
    await pause(100);
    expect(asked).not.toHaveBeenCalled();
  });

  it('lets the app close while a stream waits for a store that does not answer', async () => {
    const { app, base, runs, close } = await serve(platform, { durable: { worker: false } });
    await runs.start('approval', {}, { runId: 'r' });
    const stream = await follow(`${base}/api/runs/r/events`);
    const asked = jest
      .spyOn(app.get(DurableHost).services.store, 'get')
      .mockReturnValue(new Promise(() => undefined));
    await until(() => asked.mock.calls.length > 0);
    await close();
    await stream.ended;
    expect(eventsIn(stream.text).map(({ name }) => name)).toEqual(['status']);
  }, 10_000);

  it('lets the app close while clients follow, wait or have stopped reading', async () => {
    const { app, base, runs, post, close } = await serve(platform, {
      flows: [...FLOWS, bulky],
      work: { load },
    });
    await runs.result((await runs.start('bulky', {}, { runId: 'big' })).runId);
    await runs.start('approval', {}, { runId: 'r' });
    const [stalled] = await once(httpGet(`${base}/api/runs/big/events`), 'response');
    stalled.on('error', () => undefined);
    const stream = await follow(`${base}/api/runs/r/events`);
    const waiting = post('flows/approval/runs?wait=60', {}, { 'idempotency-key': 'w' });
    await until(() => app.get(DurableHost).completions.waiters.has('w'));
    await pause(200);

    await close();
    await stream.ended;
    stalled.destroy();
    expect(eventsIn(stream.text).map(({ name }) => name)).not.toContain('end');
    expect(await waiting).toMatchObject({ status: 202, body: { runId: 'w' } });
  });
});
