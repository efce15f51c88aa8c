import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { sharedPostgres } from '../../../test/support/shared.js';
import { DRIVERS } from '../../../test/support/sqlite-drivers.js';
import { describeWith } from '../../../test/support/stores.js';
import { postgresStore } from './postgres.js';
import { sqliteStore } from './sqlite.js';

const LONG = 60_000;
const EXPIRED = -1;
const newRun = (id, more = {}) => ({
  id,
  flowName: 'order',
  definitionHash: 'h',
  input: '{"a":1}',
  attributes: '{}',
  createdAt: 100,
  ...more,
});
const ending = (status, more = {}) => ({
  status,
  now: 200,
  dueAt: null,
  wakeUpsSeen: 0,
  inDoubt: false,
  summary: 's',
  needs: null,
  ...more,
});
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

function contract(freshStore) {
  let store, other;
  beforeEach(async () => {
    const handle = await freshStore();
    [store, other] = [handle.createRunStore(), handle.createRunStore()];
    await store.open();
  });
  afterEach(() => Promise.all([store.close(), other.close()]));

  const running = async (id, leaseMillis = LONG, more = {}) => {
    await store.create(newRun(id, more), { leaseMillis });
    return { id, epoch: 1 };
  };
  const left = async (id, status, more = {}) =>
    store.release(await running(id), ending(status, more));
  const send = (id, signalId, via = store) =>
    via.signal(id, { signalId, body: `b${signalId}`, now: 300 });

  it('keeps the first body of a definition', async () => {
    await store.saveDefinitions([{ hash: 'a', body: '1' }]);
    await store.saveDefinitions([
      { hash: 'a', body: '2' },
      { hash: 'b', body: '3' },
    ]);
    expect(await Promise.all(['a', 'b', 'c'].map((hash) => store.definition(hash)))).toEqual([
      '1',
      '3',
      undefined,
    ]);
  });

  it('creates a run queued, or claimed', async () => {
    expect(await store.create(newRun('a'))).toBeUndefined();
    expect(await other.get('a')).toEqual({
      ...newRun('a'),
      status: 'queued',
      summary: null,
      startedAt: null,
      updatedAt: 100,
      endedAt: null,
      cancelRequested: false,
      archived: false,
      epoch: 0,
      wakeUps: 0,
      inDoubt: false,
      crashes: 0,
      isolatedCrashes: 0,
    });
    await running('b');
    expect(await store.get('b')).toMatchObject({ status: 'running', epoch: 1, startedAt: 100 });
    expect(await store.due(100, 9)).toEqual([{ id: 'a', epoch: 0 }]);
    expect(await store.statuses(['a', 'b', 'c'])).toEqual(
      new Map([
        ['a', 'queued'],
        ['b', 'running'],
      ]),
    );
  });

  it('lets one of many creates and claims of an id win', async () => {
    const created = await times(8, (n) =>
      (n % 2 ? store : other).create(newRun('a', { input: `${n}` })),
    );
    const input = `${created.indexOf(undefined)}`;
    expect(created.filter(Boolean)).toEqual(Array(7).fill({ flowName: 'order', input }));
    expect(await store.claim('a', 99, LONG)).toBeUndefined();
    const claims = await times(8, (n) => (n % 2 ? store : other).claim('a', 150, LONG));
    expect(claims.filter(Boolean)).toEqual([await store.get('a')]);
    expect(await store.get('a')).toMatchObject({
      epoch: 1,
      startedAt: 150,
      inDoubt: false,
      crashes: 0,
    });
  });

  it('keeps any text, and values larger than a batch', async () => {
    const odd = `'"\\u0000 \0 \ud800 \udfff \x1a0041 😀 $1 ?`;
    const large = 'é'.repeat(3_000_000);
    const run = newRun(odd, { flowName: odd, input: large, attributes: '123' });
    await Promise.all([store.create(run), store.create(newRun('007'))]);
    const claimed = await store.claim(odd, 100, LONG);
    expect(claimed).toMatchObject(run);
    expect(await store.append(claimed, 1, [large, odd, '', '1', 'null'], false)).toBe(true);
    expect(await store.journal(odd)).toEqual([large, odd, '', '1', 'null']);
    await store.release(claimed, ending('parked', { needs: odd }));
    expect([(await send(odd, odd)).outcome, (await send(odd, odd)).outcome]).toEqual([
      'kept',
      'duplicate',
    ]);
    expect(await store.unpark([odd], 1)).toBe(1);
    expect(await store.list({ flowName: odd, limit: 9 })).toMatchObject([{ id: odd }]);
    expect((await store.claim('007', 100, LONG)).id).toBe('007');
  });

  it('fails only the write that the database refuses', async () => {
    const results = await Promise.allSettled(
      [newRun('a'), newRun('b', { createdAt: NaN }), newRun('c')].map((run) => store.create(run)),
    );
    expect(results).toMatchObject([
      { status: 'fulfilled' },
      { reason: { code: 'STORE_UNAVAILABLE' } },
      { status: 'fulfilled' },
    ]);
  });

  it('appends once, and never over a different record', async () => {
    const lease = await running('a');
    expect(
      await Promise.all([
        store.append(lease, 1, ['x', 'y'], false),
        store.append(lease, 3, ['z'], false),
        store.append({ id: 'a', epoch: 0 }, 4, ['stale'], false),
      ]),
    ).toEqual([true, true, false]);
    expect(await store.append(lease, 1, ['x', 'y'], false)).toBe(true);
    expect(await store.append(lease, 3, ['other', 'more'], false)).toBe(false);
    expect(await store.append(lease, 4, [], false)).toBe(true);
    expect(await store.journal('a')).toEqual(['x', 'y', 'z']);
    expect(await store.journal('a', 1, 1)).toEqual(['y']);
  });

  it('fences every write of a worker that was taken over', async () => {
    const stale = await running('a', EXPIRED);
    const taken = await other.claim('a', 0, LONG);
    expect(taken).toMatchObject({ epoch: 2, inDoubt: true, crashes: 1, startedAt: 100 });
    expect(await store.append(stale, 1, ['x'], true)).toBe(false);
    expect(await store.setIsolatedCrashes(stale, 5)).toBe(false);
    expect(await store.release(stale, ending('failed'))).toBeUndefined();
    expect(await store.renew([stale], LONG)).toEqual([]);
    expect([await store.get('a'), await store.journal('a')]).toEqual([taken, []]);
  });

  it('counts crashes until the journal grows, and forgets them on release', async () => {
    await running('a', EXPIRED);
    await store.setIsolatedCrashes(await store.claim('a', 0, EXPIRED), 1);
    const second = await store.claim('a', 0, EXPIRED);
    expect(second).toMatchObject({ crashes: 2, isolatedCrashes: 1 });
    await store.append(second, 1, ['x'], false);
    expect(await store.claim('a', 0, EXPIRED)).toMatchObject({ crashes: 1, isolatedCrashes: 0 });
    const last = await store.claim('a', 0, EXPIRED);
    expect(last.crashes).toBe(2);
    await store.release(last, ending('queued', { dueAt: 200, inDoubt: true }));
    expect(await store.append(last, 2, ['late'], true)).toBe(false);
    expect(await store.claim('a', 200, LONG)).toMatchObject({
      crashes: 0,
      isolatedCrashes: 0,
      inDoubt: true,
      summary: 's',
    });
  });

  it('finds lost leases first, then the longest overdue', async () => {
    await left('late', 'waiting', { dueAt: 50.5 });
    await left('later', 'waiting', { dueAt: 20 });
    await left('future', 'waiting', { dueAt: 1e21 });
    await left('done', 'completed', { dueAt: 1 });
    const lost = await running('lost', EXPIRED);
    expect((await store.due(60, 9)).map(({ id }) => id)).toEqual(['lost', 'later', 'late']);
    expect(await store.due(60, 1)).toEqual([lost]);
    expect([await store.nextDue(20), await store.nextDue(60), await store.nextDue(1e21)]).toEqual([
      50.5,
      1e21,
      undefined,
    ]);
    expect(await store.renew([lost], LONG)).toEqual([
      { ...lost, wakeUps: 0, cancelRequested: false },
    ]);
    expect(await store.claim('lost', 1e15, LONG)).toBeUndefined();
  });

  it('keeps a signal once, and wakes only a waiting run', async () => {
    await left('a', 'waiting');
    await left('parked', 'parked');
    expect(await send('a', '1')).toEqual({ outcome: 'kept', due: { id: 'a', epoch: 1 } });
    expect(await send('parked', '1')).toEqual({ outcome: 'kept' });
    expect(await send('nobody', '1')).toEqual({ outcome: 'unknown' });
    const racing = await times(6, (n) => send('a', '2', n % 2 ? store : other));
    expect(racing.filter(({ outcome }) => outcome === 'kept')).toHaveLength(1);
    await times(2, (n) => send('a', null, n ? store : other));
    expect(await store.signals('a', 1)).toEqual(
      ['b2', 'bnull', 'bnull'].map((body, n) => ({ seq: n + 2, sentAt: 300, body })),
    );
    const claimed = await store.claim('a', 300, LONG);
    expect(claimed.wakeUps).toBe(4);
    expect(await store.release(claimed, ending('completed'))).toBe('completed');
    expect(await times(3, (n) => send('a', ['1', '9', null][n]))).toEqual([
      { outcome: 'duplicate' },
      { outcome: 'ended' },
      { outcome: 'ended' },
    ]);
    expect((await store.get('parked')).status).toBe('parked');
  });

  it('loses no wake-up when a signal races a release', async () => {
    const leases = await times(100, (n) => running(`r${n}`));
    await Promise.all([
      ...leases.map((lease) => store.release(lease, ending('waiting'))),
      ...leases.toReversed().map(({ id }) => send(id, null, other)),
      other.renew(leases.toReversed(), LONG),
    ]);
    expect(await store.due(300, 200)).toHaveLength(100);
  });

  it('lets no step get ahead of a cancellation', async () => {
    const lease = await running('a');
    expect(await other.requestCancel('a', 150)).toEqual({ outcome: 'requested' });
    expect(await store.append(lease, 1, ['x'], false)).toBe(false);
    expect(await store.renew([lease], LONG)).toEqual([
      { ...lease, wakeUps: 1, cancelRequested: true },
    ]);
    expect(await store.append(lease, 1, ['y'], true)).toBe(true);
    expect(await store.release(lease, ending('parked', { needs: 'op' }))).toBe('queued');
    await left('b', 'parked');
    await left('c', 'failed');
    expect(await times(3, (n) => store.requestCancel('bcd'[n], 250))).toEqual([
      { outcome: 'requested', due: { id: 'b', epoch: 1 } },
      { outcome: 'ended' },
      { outcome: 'unknown' },
    ]);
    expect((await store.due(250, 9)).map(({ id }) => id)).toEqual(['a', 'b']);
    expect(await store.get('c')).toMatchObject({
      cancelRequested: false,
      wakeUps: 0,
      endedAt: 200,
    });
  });

  it('reopens an ended run once', async () => {
    await left('a', 'failed');
    const results = await times(4, (n) =>
      (n % 2 ? store : other).reopen({ id: 'a', epoch: 1 }, 1, `${n}`, 400),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect(await store.journal('a')).toEqual([`${results.indexOf(true)}`]);
    expect(await store.get('a')).toMatchObject({ status: 'queued', epoch: 2, endedAt: null });
    expect(await store.due(400, 9)).toEqual([{ id: 'a', epoch: 2 }]);
    expect(await store.reopen(await running('b'), 1, 'x', 400)).toBe(false);
  });

  it('unparks the runs whose need is met', async () => {
    await times(4, (n) => left(`r${n}`, 'parked', { needs: ['x', 'y', 'z', null][n] }));
    expect([
      await store.unpark(['x', 'y', 'x'], 500),
      await store.unpark(['x'], 500),
      await store.unpark([], 500),
    ]).toEqual([2, 0, 0]);
    expect((await store.due(500, 9)).map(({ id }) => id).sort()).toEqual(['r0', 'r1']);
  });

  it('archives a run, and prunes it with all that belongs to it', async () => {
    const run = { ...newRun('a'), status: 'completed', endedAt: 150, summary: 's' };
    expect(
      await Promise.all([store.archive(run, ['1', '2']), store.archive(run, ['x', 'y', 'z'])]),
    ).toEqual([true, false]);
    expect(await store.get('a')).toMatchObject({ ...run, archived: true });
    expect(await store.journal('a')).toEqual(['1', '2']);
    const lease = await running('b');
    await send('b', '1');
    await store.release(lease, ending('failed'));
    await running('c');
    expect([
      await store.prune(150, 9),
      await store.prune(999, 1),
      await store.prune(999, 9),
    ]).toEqual([0, 1, 1]);
    expect([await store.journal('a'), await store.signals('b', 0)]).toEqual([[], []]);
    expect([...(await store.statuses(['a', 'b', 'c'])).keys()]).toEqual(['c']);
  });

  it.each([
    [{}, '9876543210'],
    [{ flowName: 'f1' }, '97531'],
    [{ statuses: ['running'] }, '9630'],
    [{ statuses: ['running', 'queued', 'running'], flowName: 'f0' }, '86420'],
    [{ statuses: [] }, ''],
    [{ createdFrom: 1, createdBefore: 2 }, '7654'],
  ])('lists %j in pages', async (filter, expected) => {
    await times(10, (n) =>
      store.create(
        newRun(`${n}`, { flowName: `f${n % 2}`, createdAt: n >> 2 }),
        n % 3 ? {} : { leaseMillis: LONG },
      ),
    );
    const seen = [];
    for (let page; (page = await store.list({ ...filter, after: seen.at(-1), limit: 3 })).length;)
      seen.push(...page);
    expect(seen.map(({ id }) => id).join('')).toBe(expected);
  });

  it('finishes waiting writes when it closes, and then refuses', async () => {
    const writes = times(700, (n) => store.create(newRun(`${n}`)));
    await store.close();
    await writes;
    expect((await other.statuses(await times(700, (n) => `${n}`))).size).toBe(700);
    await expect(store.get('1')).rejects.toMatchObject({ code: 'STORE_UNAVAILABLE' });
  });
}

describe('the run store on SQLite', () => {
  let folder;
  let files = 0;
  beforeAll(() => void (folder = mkdtempSync(join(tmpdir(), 'bareflow-sql-'))));
  afterAll(() => rmSync(folder, { recursive: true }));
  contract(() => sqliteStore({ file: join(folder, `${files++}`, 'runs.db') }));
});

for (const { name, needs, open } of DRIVERS.filter((driver) => driver.name !== 'libsql')) {
  describeWith(needs, `the run store on the app's ${name} database`, () => {
    contract(() => sqliteStore({ database: open(':memory:') }));
  });
}

describeWith('postgres', 'the run store on PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await sharedPostgres()));
  afterAll(() => server?.close());
  contract(async () => postgresStore({ connectionString: await server.createDatabase() }));
});
