import { describe, expect, it, jest } from '@jest/globals';
import { StoredJournal } from '../../libs/durable/src/journal/stored-journal.js';
import { meteredSqlite, onMeteredStores, pagesOf, QUIET, watchRuns } from './metered.js';
import { DAY, refuse, scene, step, until, waitFor } from './scene.js';

const range = (count) => [...Array(count).keys()];
const each = (steps, more = {}) => ({
  name: 'each',
  forEach: { items: '${items}', steps, ...more },
});

/** Each flow waits once for each item, and `wake` ends one of those waits. */
const WAITING = {
  'signals in a row': {
    steps: [each([waitFor('go'), step('a')])],
    wake: ({ runs }) => runs.signal('r', 'go'),
  },
  'signals by key, all awaited at once': {
    steps: [
      each([{ name: 'go', waitFor: { signal: 'go', key: '${item}' } }, step('a')], {
        concurrency: 1000,
      }),
    ],
    wake: ({ runs }, _clock, key) => runs.signal('r', 'go', {}, { key }),
  },
  'signals behind one that is never taken': {
    steps: [each([waitFor('go'), step('a')])],
    wake: ({ runs }, _clock, index) =>
      Promise.all([index === 0 && runs.signal('r', 'other'), runs.signal('r', 'go')]),
  },
  'signals that race a sleep': {
    steps: [each([{ name: 'or', race: [waitFor('go'), { name: 'nap', sleep: { millis: DAY } }] }])],
    wake: ({ runs }) => runs.signal('r', 'go'),
  },
  sleeps: {
    steps: [each([{ name: 'nap', sleep: { millis: DAY } }, step('a')])],
    wake: (_host, clock) => clock.advance(DAY),
  },
};

onMeteredStores((newBackend) => {
  it.each(Object.keys(WAITING))('ten times the %s cost ten times as much', async (shape) => {
    const { steps, wake } = WAITING[shape];
    async function costOf(waits) {
      const backend = await newBackend();
      const { engine, after } = watchRuns();
      const { open, clock } = scene(steps, { backend, engine, worker: QUIET });
      const worker = await open();
      await until(() => worker.host.worker.idle);
      backend.meter.take();
      // Each claim reads a small input, so both runs get one of the same length.
      const items = range(waits);
      await after(() => worker.start({ items, padding: ' '.repeat(300 - String(items).length) }));
      for (const index of range(waits)) await after(() => wake(worker, clock, index));
      const cost = backend.meter.take();
      expect([(await worker.runs.get('r')).status, worker.errors]).toEqual(['completed', []]);
      await worker.host.close();
      return cost;
    }
    const [few, many] = [await costOf(6), await costOf(60)];
    for (const count of ['queries', 'rows']) expect(many[count]).toBeLessThan(12 * few[count]);
    // Each release lists the open waits, but only the first 100.
    const listed = shape.includes('at once') ? 60 * 60 * 60 : 0;
    for (const count of ['bytesRead', 'bytesWritten']) {
      expect(many[count] - listed).toBeLessThan(12 * few[count]);
    }
  });

  it('stores a value once, however many steps hand it on or items read it', async () => {
    const doc = 'd'.repeat(100_000);
    const handOn = (name) => ({
      ...step('echo', { input: { doc: '${doc}' }, output: { doc: '${doc}' } }),
      name,
    });
    for (const count of [5, 50]) {
      const backend = await newBackend();
      const steps = [
        ...range(count).map((index) => handOn(`s${index}`)),
        each([step('read', { input: { to: '${item}', doc: '${doc}' } })]),
      ];
      const { open } = scene(steps, { backend, worker: QUIET });
      const [worker, api] = [await open(), await open({ worker: false })];
      backend.meter.take();
      await worker.start({ doc, items: range(count) });
      await worker.end();
      expect((await api.end()).context.doc).toBe(doc);
      const [{ stored }] = await backend.sql(
        'select sum(length(body)) as stored from bareflow_journal',
      );
      for (const bytes of [Number(stored), backend.meter.take().bytesRead]) {
        expect(bytes).toBeGreaterThan(doc.length);
        expect(bytes).toBeLessThan(doc.length + 10_000 + count * 1500);
      }
      await Promise.all([worker.host.close(), api.host.close()]);
    }
  });

  it('keeps nothing of a large input whose transaction was rolled back', async () => {
    const backend = await newBackend();
    const { start, end } = await scene([step('a')], { backend, worker: QUIET }).open();
    await backend.rollBack((transaction) => start({ doc: 'o'.repeat(5000) }, { transaction }));
    expect(await backend.sql('select seq from bareflow_journal')).toEqual([]);
    await start({ doc: 'n'.repeat(5000) });
    await end();
    expect((await end()).context).toEqual({ doc: 'n'.repeat(5000) });
  });

  it('answers ten times the calls of result() with hardly more queries', async () => {
    const backend = await newBackend();
    const { open } = scene([step('a')], { backend, worker: QUIET });
    const [worker, api] = [await open(), await open({ worker: false })];
    const ids = range(200).map(String);
    await Promise.all(ids.map((runId) => worker.start({ runId }, { runId })));
    await Promise.all(ids.map((id) => worker.end(id)));
    await api.end('0');
    const queriesFor = async (some) => {
      backend.meter.take();
      const results = await Promise.all(some.map((id) => api.end(id)));
      expect(results.map(({ context }) => context.runId)).toEqual(some);
      return backend.meter.take().queries;
    };
    expect(await queriesFor(ids)).toBeLessThanOrEqual(2 * (await queriesFor(ids.slice(0, 20))));
  });
});

it('a signal does not look at the deadline of every open sub-flow', async () => {
  let looks = 0;
  const { setDeadline } = Object.getOwnPropertyDescriptors(StoredJournal.prototype);
  const spy = jest.spyOn(StoredJournal.prototype, 'setDeadline');
  spy.mockImplementation(function (request, expire) {
    const counted = Object.create(request, { until: { get: () => (looks++, request.until) } });
    return setDeadline.value.call(this, counted, expire);
  });
  const subFlows = [{ name: 'sub', timeoutMillis: DAY, steps: [waitFor('go')] }];
  async function looksWith(count) {
    const { engine, after } = watchRuns();
    const steps = [each([{ name: 'sub', flow: 'sub' }], { concurrency: count })];
    const options = { backend: meteredSqlite(), engine, worker: QUIET, subFlows };
    const { start, runs } = await scene(steps, options).open();
    await after(() => start({ items: range(count) }));
    looks = 0;
    await after(() => runs.signal('r', 'go'));
    return looks;
  }
  try {
    expect(await looksWith(200)).toBeLessThan(2 * (await looksWith(20)));
  } finally {
    spy.mockRestore();
  }
});

describe('a cold resume', () => {
  it('reads in pages, skips the signals that were taken, and lets the event loop turn', async () => {
    const steps = [waitFor('first'), each([step('a')], { concurrency: 500 }), waitFor('last')];
    const { open, made } = scene(steps, { backend: meteredSqlite(), worker: QUIET });
    const first = await open();
    await first.start({ items: range(2100) });
    await first.runs.signal('r', 'first');
    await until(async () => (await first.runs.get('r')).waitingFor[0]?.path === 'last');
    await first.host.close();

    const next = await open();
    const [journal, signals] = [pagesOf(next.store, 'journal'), pagesOf(next.store, 'signals')];
    const pagesInTurns = [];
    const look = () => (turns = setImmediate(() => (pagesInTurns.push(journal()), look())));
    let turns;
    look();
    await next.runs.signal('r', 'last');
    await until(() => next.eventsOf('FlowEnd').length > 0);
    clearImmediate(turns);
    expect(pagesInTurns.filter(({ length }) => length > 0)).toEqual([[1000], [1000], [101]]);
    expect([signals(), made().length]).toEqual([[1], 2100]);
  });
});

describe('FlowRuns', () => {
  async function withLargeRun(steps, ops, status) {
    const backend = meteredSqlite();
    const { open } = scene([step('load'), ...steps], { backend, worker: QUIET });
    const load = () => ({ text: 'o'.repeat(100_000) });
    const worker = await open({ ops: { load, ...ops } });
    await worker.start({ text: 'i'.repeat(100_000) });
    await worker.reaches(status);
    await worker.host.close();
    const api = await open({ worker: false });
    backend.meter.take();
    return { ...api, bytesRead: () => backend.meter.take().bytesRead };
  }
  const codeOf = (call) => call.catch(({ code }) => code);

  it('reads neither the journal nor the input of a run that waits', async () => {
    const { runs, host, bytesRead } = await withLargeRun([waitFor('go')], {}, 'waiting');
    await runs.get('r');
    await runs.list();
    expect(await codeOf(runs.retry('r'))).toBe('NOT_RETRYABLE');
    await runs.signal('r', 'other');
    await runs.cancel('r');
    const result = codeOf(runs.result('r'));
    await until(() => host.completions.waiters.size > 0);
    await host.close();
    expect(await result).toBe('SHUT_DOWN');
    expect(bytesRead()).toBeLessThan(10_000);
  });

  it('reads neither to retry a run that is parked for an operation', async () => {
    const { runs, bytesRead } = await withLargeRun([step('b')], { b: null }, 'parked');
    await runs.retry('r');
    expect(bytesRead()).toBeLessThan(10_000);
  });

  it('reads neither to refuse what cannot be done to a run that has ended', async () => {
    const { runs, bytesRead } = await withLargeRun([], {}, 'completed');
    const calls = [runs.retry('r'), runs.retryCompensation('r'), runs.cancel('r')];
    expect(await Promise.all([...calls, runs.signal('r', 'go')].map(codeOf))).toEqual([
      'NOT_RETRYABLE',
      'NOT_RETRYABLE',
      'RUN_ENDED',
      'RUN_ENDED',
    ]);
    expect(bytesRead()).toBeLessThan(10_000);
  });

  it('reads a failed run once to retry it, and not to find that no undo has failed', async () => {
    const { runs, bytesRead } = await withLargeRun([step('b')], { b: refuse }, 'failed');
    expect(await codeOf(runs.retryCompensation('r'))).toBe('NOT_RETRYABLE');
    expect(bytesRead()).toBeLessThan(10_000);
    await runs.retry('r');
    expect(bytesRead()).toBeLessThan(220_000);
  });

  it('rebuilds a run once for all who ask for its result together', async () => {
    const { end, store } = await withLargeRun([], {}, 'completed');
    const journal = pagesOf(store, 'journal');
    const results = await Promise.all(range(50).map(() => end()));
    expect(results.map(({ status }) => status)).toEqual(Array(50).fill('completed'));
    expect(journal()).toEqual([1]);
    await end();
    expect(journal()).toEqual([1]);
  });
});
