import { describe, expect, it } from '@jest/globals';
import { DAY, hang, refuse, scene, step, undoneBy, until, waitFor } from './scene.js';

const takes = (name, into, rest = {}) => ({
  name: into,
  waitFor: { signal: name },
  output: { [into]: '${n}' },
  ...rest,
});

describe('a signal', () => {
  it('is kept when it comes early, and counts once for its id, also after the end', async () => {
    const { open } = scene([takes('go', 'first'), takes('go', 'second')]);
    const { start, runs, reaches, end } = await open({ worker: false });
    await start();
    await runs.signal('r', 'go', { n: 1 }, { id: 'one' });
    await runs.signal('r', 'go', { n: 2 }, { id: 'one' });
    await runs.signal('r', 'other', { n: 3 });
    await open();
    expect((await reaches('waiting')).waitingFor).toEqual([{ path: 'second', signal: 'go' }]);
    await runs.signal('r', 'go', { n: 4 });
    expect((await end()).context).toEqual({ first: 1, second: 4 });

    await runs.signal('r', 'go', { n: 1 }, { id: 'one' });
    await expect(runs.signal('r', 'go')).rejects.toMatchObject({ code: 'RUN_ENDED' });
    await expect(runs.signal('x', 'go')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  });

  it('reaches the item with its key, across restarts', async () => {
    const steps = [takes('go', 'got', { waitFor: { signal: 'go', key: '${item}' } })];
    const forEach = { items: [1, 2, 3], concurrency: 2, steps, collect: { all: '${got}' } };
    const { open } = scene([{ name: 'each', forEach }]);
    const api = await open({ worker: false });
    await api.start();
    for (const [key, left] of [
      [3, '1,2'],
      ['2', '1'],
      [1, ''],
    ]) {
      await api.runs.signal('r', 'go', { n: key * 10 }, { key });
      const { host } = await open();
      const { waitingFor } = await api.reaches(left ? 'waiting' : 'completed');
      expect(waitingFor.map((each) => each.key).join()).toBe(left);
      await host.close();
    }
    expect((await api.end()).context).toEqual({ all: [10, 20, 30] });
  });

  it('reaches a wait while another branch is in a call', async () => {
    const after = { name: 'branch', steps: [waitFor('go'), step('next')] };
    const { open, called, made } = scene([{ name: 'both', parallel: [step('slow'), after] }]);
    await (await open({ ops: { slow: hang } })).start();
    await called('slow');
    await (await open({ worker: false })).runs.signal('r', 'go');
    await called('next');
    expect(made()).toEqual(['slow', 'next']);
  });

  it.each([
    ['wins when it was stored before the timeout', DAY - 1, { timed: 1, later: 2 }],
    ['loses after the timeout, and stays for the next wait', DAY + 1, { later: 1 }],
  ])('%s, though no worker was up', async (_name, sentAfter, context) => {
    const timed = takes('go', 'timed', { timeoutMillis: DAY, onError: { action: 'CONTINUE' } });
    const { open, clock } = scene([timed, takes('go', 'later')]);
    const first = await open();
    await first.start();
    await first.reaches('waiting');
    await first.host.drain(0);
    await clock.advance(sentAfter);
    await first.runs.signal('r', 'go', { n: 1 });
    await clock.advance(DAY);
    await first.runs.signal('r', 'go', { n: 2 });
    expect((await (await open()).end()).context).toEqual(context);
  });

  it('is used exactly once when it races with the timeout', async () => {
    const timed = takes('go', 'timed', { timeoutMillis: 500, onError: { action: 'CONTINUE' } });
    const { open, clock } = scene([timed, takes('go', 'later')]);
    const [worker, api] = [await open(), await open({ worker: false })];
    const ids = 'abcdefghij'.split('');
    for (const runId of ids) await worker.start({}, { runId });
    await until(() => worker.eventsOf('InvokeStart').length === ids.length);
    for (const id of ids) {
      await Promise.all([api.runs.signal(id, 'go', { n: 1 }), clock.advance(100)]);
    }
    for (const id of ids.slice(0, 5)) await api.runs.signal(id, 'go', { n: 2 });
    for (const id of ids.slice(0, 5)) {
      expect((await api.end(id)).context).toEqual({ timed: 1, later: 2 });
    }
    for (const id of ids.slice(6)) expect((await api.end(id)).context).toEqual({ later: 1 });
  });
});

describe('a waiting run', () => {
  const flow = (rest) => [step('a', undoneBy('undoA')), waitFor('go', rest)];

  it.each([
    ['TIMEOUT', flow({ timeoutMillis: DAY })],
    ['FLOW_TIMEOUT', { steps: flow(), timeoutMillis: DAY }],
  ])('fails with %s on time, and is undone', async (code, definition) => {
    const { open, clock, made } = scene(definition);
    const { start, reaches, end } = await open({ worker: { pollMillis: 60_000 } });
    await start();
    await reaches('waiting');
    await clock.advance(DAY);
    expect((await end()).error.cause.code).toBe(code);
    expect(made()).toEqual(['a', 'undoA']);
  });

  it('can be cancelled', async () => {
    const { open, made } = scene(flow());
    const { start, reaches, runs } = await open();
    await start();
    await reaches('waiting');
    await runs.cancel('r');
    expect((await reaches('cancelled')).error.code).toBe('CANCELLED');
    expect(made()).toEqual(['a', 'undoA']);
  });

  it('stops waiting when a sibling fails, and waits again after retry', async () => {
    const a = (_, { attempt }) => (attempt === 1 ? refuse() : {});
    const { open } = scene([{ name: 'both', parallel: [takes('go', 'got'), step('a')] }]);
    const { start, reaches, runs, end } = await open({ ops: { a } });
    await start();
    await reaches('failed');
    await runs.retry('r');
    await reaches('waiting');
    await runs.signal('r', 'go', { n: 1 });
    expect((await end()).context).toEqual({ got: 1 });
  });
});
