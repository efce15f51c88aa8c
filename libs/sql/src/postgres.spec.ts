import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import pg from 'pg';
import { startPostgres } from '../../../test/support/servers.js';
import { describeWith } from '../../../test/support/stores.js';
import { postgresStore } from './postgres.js';

const newRun = (id, input = '1') => ({
  id,
  flowName: 'f',
  definitionHash: 'h',
  input,
  attributes: '{}',
  createdAt: 1,
});

it.each([
  ['postgres://me:secret@127.0.0.1/db', /but got a string$/],
  [{ connectionString: undefined }, /got neither/],
  [{ connectionString: '' }, /must be a postgres:\/\/ URL/],
  [{ pool: { query() {} } }, /must be a Pool of pg/],
])('refuses the options %j', (options, message) => {
  expect(() => postgresStore(options)).toThrow(message);
});

describeWith('postgres', 'the PostgreSQL store', () => {
  let server, connectionString, pool, app, stores;
  const storeOf = (options = { connectionString }) =>
    stores[stores.push(postgresStore(options).createRunStore()) - 1];
  const someoneWaits = async () => {
    while ((await pool.query('select from pg_locks where not granted')).rowCount === 0);
  };

  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server?.stop());
  beforeEach(async () => {
    connectionString = await server.createDatabase();
    pool = new pg.Pool({ connectionString }).on('error', () => {});
    app = (await pool.connect()).on('error', () => {});
    stores = [];
  });
  afterEach(async () => {
    app.release(true);
    await Promise.all(stores.map((store) => store.close()));
    await pool.end();
  });

  it.each(['read committed', 'serializable'])(
    'migrates once when replicas start together in %s',
    async (level) => {
      await app.query(
        `alter database ${app.database} set default_transaction_isolation = '${level}'`,
      );
      await Promise.all(Array.from({ length: 8 }, () => storeOf().open()));
      expect((await app.query('select * from bareflow_schema')).rows).toEqual([
        { version: 1 },
        { version: 2 },
      ]);
    },
  );

  it("leaves migrating to migrate() when told to, and the app's pool open", async () => {
    const store = storeOf({ pool, migrate: false });
    await expect(store.open()).rejects.toThrow('Run store.migrate()');
    await postgresStore({ pool, migrate: false }).migrate();
    await store.create(newRun('a'));
    await store.close();
    expect((await pool.query('select id from bareflow_runs')).rows).toEqual([{ id: 'a' }]);
  });

  it('refuses a newer store untouched', async () => {
    await app.query('create table bareflow_schema as select 3 as version');
    await expect(storeOf().open()).rejects.toMatchObject({ code: 'STORE_TOO_NEW' });
    expect(
      (await app.query(`select from pg_tables where tablename like 'bareflow%'`)).rowCount,
    ).toBe(1);
  });

  it.each(['{ rows }', 'a list'])('joins a transaction whose query gives %s', async (shape) => {
    const store = storeOf();
    await store.create(newRun('old', 'first'));
    const within =
      shape === 'a list' ? { query: async (...args) => (await app.query(...args)).rows } : app;
    for (const end of ['rollback', 'commit']) {
      await app.query('begin');
      await store.saveDefinitions([{ hash: end, body: 'b' }], within);
      expect(await store.create(newRun('old'), { within })).toEqual({
        flowName: 'f',
        input: 'first',
      });
      expect(await store.create(newRun(end), { within })).toBeUndefined();
      expect(await store.get(end)).toBeUndefined();
      expect((await app.query('show lock_timeout')).rows).toEqual([{ lock_timeout: '0' }]);
      await app.query(end);
    }
    expect([...(await store.statuses(['rollback', 'commit'])).keys()]).toEqual(['commit']);
    expect([await store.definition('rollback'), await store.definition('commit')]).toEqual([
      undefined,
      'b',
    ]);
  });

  it.each([
    ['commit', { flowName: 'f', input: 'theirs' }],
    ['rollback', undefined],
  ])('holds up only the create whose id awaits a %s', async (end, expected) => {
    const store = storeOf();
    await store.open();
    await app.query('begin');
    await store.saveDefinitions([{ hash: 'h', body: 'b' }], app);
    await store.create(newRun('same', 'theirs'), { within: app });
    const contested = store.create(newRun('same'));
    expect(await store.create(newRun('free'), { leaseMillis: 9999 })).toBeUndefined();
    await store.saveDefinitions([{ hash: 'h', body: 'b' }]);
    expect(await store.append({ id: 'free', epoch: 1 }, 1, ['x'], false)).toBe(true);
    await app.query(end);
    expect(await contested).toEqual(expected);
  });

  it('refuses an append that waited for a takeover', async () => {
    const store = storeOf();
    await store.create(newRun('a'), { leaseMillis: -1 });
    await app.query('begin; update bareflow_runs set epoch = 2');
    expect(await store.claim('a', 1, 9999)).toBeUndefined();
    const append = store.append({ id: 'a', epoch: 1 }, 1, ['x'], false);
    await someoneWaits();
    await app.query('commit');
    expect([await append, await store.journal('a')]).toEqual([false, []]);
  });

  it('fails clearly while the database is down, and recovers', async () => {
    const withPassword = { connectionString: connectionString.replace('@', ':hunter2@') };
    const [store, late] = [storeOf(withPassword), storeOf(withPassword)];
    await store.create(newRun('a'));
    await server.restart(async () => {
      await expect(store.create(newRun('b'))).rejects.toMatchObject({ code: 'STORE_UNAVAILABLE' });
      const error = await late.open().catch((thrown) => thrown);
      expect(error.message).toMatch(/^The PostgreSQL store could not be opened: .*ECONNREFUSED/);
      expect(JSON.stringify(error)).not.toContain('hunter2');
    });
    expect(await store.create(newRun('b'))).toBeUndefined();
    expect(await late.get('a')).toMatchObject(newRun('a'));
  });
});
