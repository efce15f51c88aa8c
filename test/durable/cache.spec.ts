import { describe, expect, it, jest } from '@jest/globals';
import { meteredSqlite, pagesOf, QUIET, watchRuns } from './metered.js';
import { DAY, refuse, scene, step, undoneBy, until, waitFor } from './scene.js';

/** Makes a run large enough to be kept: about 65,000 bytes by the cache's estimate. */
const padding = 'p'.repeat(12_000);
const takes = (name, rest = {}) => ({
  name,
  waitFor: { signal: 'go' },
  output: { [name]: '${n}' },
  ...rest,
});

/** Hosts whose workers poll nothing, so each run goes to the host that signals it. */
async function withCache(steps, { worker, ...shared } = {}) {
  const { engine, after } = watchRuns();
  const options = { backend: meteredSqlite(), engine, worker: { ...QUIET, ...worker } };
  const { open, ...rest } = scene(steps, { ...options, ...shared });
  async function openOne() {
    const one = await open();
    await until(() => one.host.worker.idle);
    const [journal, signals] = [pagesOf(one.store, 'journal'), pagesOf(one.store, 'signals')];
    const input = jest.spyOn(one.store, 'input');
    return {
      ...one,
      begin: (runId = 'r', more = {}) => after(() => one.start({ padding, ...more }, { runId })),
      send: (n, id = 'r', options = {}) => after(() => one.runs.signal(id, 'go', { n }, options)),
      /** What it has read since the last call. Only a cold resume reads the input. */
      reads() {
        const cold = input.mock.calls.map(([id]) => id);
        input.mockClear();
        return { cold, journal: journal(), signals: signals() };
      },
    };
  }
  return { ...rest, after, here: await openOne(), there: await openOne() };
}
const contextOf = async ({ end }) => {
  const { padding: _, ...context } = (await end()).context;
  return context;
};

describe('a run in the cache', () => {
  it('reads only the new signal, and what another worker has recorded meanwhile', async () => {
    const steps = ['a', 'b', 'c', 'd', 'e'].flatMap((name) => [takes(name), step(`after${name}`)]);
    const { here, there, made } = await withCache(steps);
    await here.begin();
    await here.send(1);
    expect(here.reads()).toEqual({ cold: [], journal: [], signals: [1] });
    await there.send(2);
    await there.send(3);
    expect(there.reads()).toEqual({ cold: ['r'], journal: [2], signals: [1, 1] });
    await here.send(4);
    expect(here.reads()).toEqual({ cold: [], journal: [4], signals: [1] });
    await there.send(5);
    expect(there.reads()).toEqual({ cold: [], journal: [2], signals: [1] });
    expect(await contextOf(here)).toEqual({ a: 1, b: 2, c: 3, d: 4, e: 5 });
    expect(made().join()).toBe('aftera,afterb,afterc,afterd,aftere');
  });

  it('does not take a signal again that it held while another worker took it', async () => {
    const { here, there, after } = await withCache([waitFor('open'), takes('a'), takes('b')]);
    await here.begin();
    await here.send(1);
    await after(() => there.runs.signal('r', 'open'));
    await here.send(2);
    expect(here.reads().cold).toEqual([]);
    expect(await contextOf(here)).toEqual({ a: 1, b: 2 });
  });

  it('gives each signal to one wait, whichever of two workers it reaches', async () => {
    const items = [...Array(12).keys()];
    const own = takes('own', { waitFor: { signal: 'go', key: '${item}' } });
    const lost = { name: 'lost', waitFor: { signal: 'go', key: 'never' } };
    const steps = [
      { name: 'or', race: [own, lost] },
      { ...takes('any'), waitFor: { signal: 'any' } },
    ];
    const collect = { owns: '${own}', anys: '${any}' };
    for (const seed of [5, 7]) {
      const { here, there, after } = await withCache([
        { name: 'each', forEach: { items, concurrency: 4, steps, collect } },
      ]);
      await here.begin();
      for (const index of items) {
        const key = (index * seed + 3) % 12;
        const [one, other] = (index * seed) % 3 ? [here, there] : [there, here];
        await one.send(key, 'r', { key });
        await after(() => (index % 4 ? other : one).runs.signal('r', 'any', { n: index }));
      }
      expect([here.reads().cold, there.reads().cold]).toEqual([[], ['r']]);
      const [{ owns, anys }, cold] = [await contextOf(here), await contextOf(there)];
      expect([owns, anys.toSorted((one, other) => one - other)]).toEqual([items, items]);
      expect(cold).toEqual({ owns, anys });
    }
  });

  it('times out when it first would have, unless a signal was stored before that', async () => {
    const timed = (name) => takes(name, { timeoutMillis: DAY });
    const { here, clock, after } = await withCache([timed('a'), timed('b')]);
    await here.begin();
    await clock.advance(DAY - 5000);
    await here.send(1);
    await clock.advance(DAY - 5000);
    await after(() => here.runs.signal('r', 'other'));
    await after(() => clock.advance(5000));
    expect(here.reads().cold).toEqual([]);
    expect(await here.end()).toMatchObject({
      context: { a: 1 },
      error: { cause: { code: 'TIMEOUT' } },
    });
  });

  it('is cancelled, and undoes the calls of both workers', async () => {
    const steps = [step('a', undoneBy('undoA')), takes('x'), step('b', undoneBy('undoB'))];
    const { here, there, made, after } = await withCache([...steps, takes('y'), step('c')]);
    await here.begin();
    await there.send(1);
    await after(() => here.runs.cancel('r'));
    expect(here.reads()).toMatchObject({ cold: [], journal: [2] });
    expect([(await here.end()).status, made()]).toEqual([
      'cancelled',
      ['a', 'b', 'undoB', 'undoA'],
    ]);
  });

  it('goes on with a cancellation that another worker has begun', async () => {
    const undo = undoneBy('undoA', { retry: { maxAttempts: 2, delayMillis: DAY } });
    const { here, there, made, after, clock } = await withCache([step('a', undo), takes('x')], {
      ops: { undoA: (_, { attempt }) => (attempt < 2 ? Promise.reject(new Error('down')) : {}) },
    });
    await here.begin();
    await after(() => there.runs.cancel('r'));
    await there.host.close();
    await here.send(1);
    await after(() => clock.advance(DAY));
    expect(here.reads().cold).toEqual([]);
    expect(await here.end()).toMatchObject({ status: 'cancelled', compensationErrors: [] });
    expect(made()).toEqual(['a', 'undoA', 'undoA']);
  });

  it('is rebuilt when it has failed elsewhere and has been retried', async () => {
    const { here, there, calls, after } = await withCache([takes('x'), step('a'), takes('y')], {
      ops: { a: (_, { attempt }) => (attempt < 2 ? refuse() : {}) },
    });
    await here.begin();
    await there.send(1);
    await after(() => there.runs.retry('r'));
    await here.send(2);
    expect(here.reads().cold).toEqual(['r']);
    expect(await contextOf(here)).toEqual({ x: 1, y: 2 });
    expect(calls.map(({ attempt }) => attempt)).toEqual([1, 2]);
  });

  it('is not mistaken for a new run that has its id', async () => {
    const ship = step('ship', { input: { order: '${order}' } });
    const { here, there, clock, calls } = await withCache([takes('x'), ship]);
    await here.begin('r', { order: 'old' });
    await there.send(1);
    expect(await there.store.prune(clock.now() + 1, 10)).toBe(1);
    await there.begin('r', { order: 'new' });
    await here.send(2);
    expect(await contextOf(here)).toEqual({ order: 'new', x: 2 });
    expect(calls.map(({ input }) => input.order)).toEqual(['old', 'new']);
  });
});

describe('worker.cacheBytes', () => {
  it.each([
    [0, 'abc'],
    [50_000, 'abc'],
    [100_000, 'ab'],
    [150_000, 'a'],
    [220_000, ''],
  ])('of %d leaves "%s" of three runs to be read again', async (cacheBytes, evicted) => {
    const { here } = await withCache([takes('x')], { worker: { cacheBytes } });
    for (const id of 'abc') await here.begin(id);
    for (const id of 'cba') await here.send(1, id);
    expect(here.reads().cold.reverse().join('')).toBe(evicted);
  });

  it('counts small objects, which take far more memory than their text', async () => {
    const { here } = await withCache([takes('x')], { worker: { cacheBytes: 100_000 } });
    await here.begin('r', { list: Array.from({ length: 600 }, () => ({})) });
    await here.send(1);
    expect(here.reads().cold).toEqual(['r']);
  });

  it('counts the signals that a run has not taken', async () => {
    const { here, after } = await withCache([takes('x')], { worker: { cacheBytes: 100_000 } });
    await here.begin();
    await after(() => here.runs.signal('r', 'other', { padding }));
    expect(here.reads().cold).toEqual([]);
    await here.send(1);
    expect(here.reads().cold).toEqual(['r']);
  });
});
