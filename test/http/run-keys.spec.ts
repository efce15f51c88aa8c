import { expect, it, jest } from '@jest/globals';
import { call, follow, serve, until } from './support.js';

const loop = {
  name: 'loop',
  steps: [
    call('say', 'echo'),
    { name: 'wait', waitFor: { signal: 'go' }, output: { more: '${more}' } },
    { name: 'again', when: '${more}', continueAs: {} },
  ],
};
const single = {
  name: 'single',
  concurrency: [{ limit: 1, holdWhileWaiting: true, onFull: 'reject' }],
  steps: [{ name: 'wait', waitFor: { signal: 'go' } }],
};
const idsIn = (text) => Array.from(text.matchAll(/^id: (.*)$/gm), ([, id]) => id);

it('follows a run through its generations, and resumes in any of them', async () => {
  const { base, runs, get, logs } = await serve('express', { flows: [loop] });
  await runs.start('loop', {}, { runId: 'r' });
  const stream = await follow(`${base}/api/runs/r/events`);
  await until(() => idsIn(stream.text).includes('1'));
  await runs.signal('r', 'go', { more: true });
  await until(() => idsIn(stream.text).includes('1:1'));
  await runs.signal('r', 'go', { more: false });
  await stream.ended;
  expect(idsIn(stream.text).slice(-3)).toEqual(['1:1', '1:2', '1:3']);
  expect(stream.text).toMatch(/"generation":1[^]*id: 1:1\n[^]*event: end/);
  expect(logs.filter((line) => /no run/i.test(String(line)))).toEqual([]);

  const after = async (id) => idsIn((await get('runs/r/events', { 'last-event-id': id })).text);
  expect(await after('1:2')).toEqual(['1:3']);
  expect(await after('2')).toEqual(['1:1', '1:2', '1:3']);
  expect((await get('runs/r/events?after=1:x')).status).toBe(400);
});

it('starts a run with priority and startAt, and says why it is queued or refused', async () => {
  const { runs, get, post } = await serve('express', { flows: [loop, single] });
  const start = jest.spyOn(runs, 'start');
  for (const time of ['2100-01-01T00:00:00Z', Date.UTC(2100, 0)]) {
    const { body } = await post(`flows/loop/runs?priority=-5&startAt=${time}`);
    expect(start.mock.lastCall[2]).toMatchObject({ priority: -5 });
    expect((await get(`runs/${body.runId}`)).body).toMatchObject({
      status: 'queued',
      reason: 'It starts at 2100-01-01T00:00:00.000Z',
    });
  }
  for (const [path, value] of [
    ['priority', 'high'],
    ['priority', '1001'],
    ['startAt', 'tomorrow'],
  ]) {
    const { body } = await post(`flows/loop/runs?${path}=${value}`);
    expect(body).toMatchObject({ status: 400, problems: [{ path }] });
  }
  await post('flows/single/runs');
  expect((await post('flows/single/runs')).body).toMatchObject({
    status: 429,
    code: 'CONCURRENCY_LIMIT',
  });
});
