import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import Database from 'libsql';
import { sqliteStore } from './sqlite.js';

const newRun = (id, input = '1') => ({
  id,
  uid: 'u',
  flowName: 'f',
  definitionHash: 'h',
  input,
  attributes: '{}',
  createdAt: 1,
});
let folder, file, stores;
const storeOf = (options) => stores[stores.push(sqliteStore(options).createRunStore()) - 1];

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'bareflow-sqlite-'));
  file = join(folder, 'runs.db');
  stores = [];
});
afterEach(async () => {
  await Promise.all(stores.map((store) => store.close()));
  rmSync(folder, { recursive: true });
});

it.each([
  [undefined, /either \{ file \} or \{ database \}/],
  [{ file: undefined }, /got neither/],
  [{ file: 'a', database: {} }, /got both/],
  [{ fille: 'a' }, /no option "fille". Did you mean "file"/],
  [{ file: '' }, /file of sqliteStore\(\) must be a path/],
  [{ database: {} }, /libsql or better-sqlite3/],
  [{ file: 'a', migrate: 'no' }, /true or false/],
])('refuses the options %j', (options, message) => {
  expect(() => sqliteStore(options)).toThrow(message);
});

it("makes the app's database durable, shares one commit between kinds, and leaves it open", async () => {
  const database = new Database(file);
  database.exec('pragma synchronous = off');
  const store = storeOf({ database });
  await store.create(newRun('a'), { leaseMillis: 9999 });
  const exec = database.exec.bind(database);
  const sent = [];
  database.exec = (sql) => (sent.push(sql), exec(sql));
  await Promise.all([
    store.create(newRun('b')),
    store.create(newRun('c')),
    store.append({ id: 'a', uid: 'u', epoch: 1 }, 1, ['x'], false),
  ]);
  await store.close();
  expect(sent.filter((sql) => !sql.startsWith('savepoint'))).toEqual(['begin immediate', 'commit']);
  expect([database.pragma('journal_mode'), database.pragma('synchronous')]).toEqual([
    [{ journal_mode: 'wal' }],
    [{ synchronous: 2 }],
  ]);
});

it('fails clearly once the app has closed its database', async () => {
  const database = new Database(file);
  const store = storeOf({ database });
  await store.open();
  database.close();
  await expect(store.create(newRun('a'))).rejects.toThrow('the database has been closed');
});

it.each(['the same', 'another'])(
  "keeps its writes out of the app's transaction on %s connection",
  async (which) => {
    const database = new Database(file);
    const store = storeOf(which === 'another' ? { file } : { database });
    await store.create(newRun('old', 'first'));
    const within = { query: (sql, params) => database.prepare(sql).all(params) };
    for (const end of ['rollback', 'commit']) {
      database.exec('begin immediate');
      await store.saveDefinitions([{ hash: end, body: 'b' }], within);
      expect(await store.create(newRun(end), { within })).toBeUndefined();
      expect(await store.create(newRun('old'), { within })).toEqual({
        flowName: 'f',
        input: 'first',
      });
      const outside = store.create(newRun(`beside ${end}`));
      for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
      database.exec(end);
      await outside;
    }
    expect((await store.list({ limit: 9 })).map(({ id }) => id)).toEqual([
      'old',
      'commit',
      'beside rollback',
      'beside commit',
    ]);
    expect([await store.definition('rollback'), await store.definition('commit')]).toEqual([
      undefined,
      'b',
    ]);
  },
);

it('says what is wrong with a transaction', async () => {
  const create = (within) => storeOf({ file }).create(newRun('a'), { within });
  await expect(create({})).rejects.toThrow('must have a method query(sql, params)');
  await expect(create({ query: () => 1 })).rejects.toThrow('as a list or as { rows }');
  await expect(create({ query: () => [] })).rejects.toThrow('must give its rows');
  expect(readdirSync(folder)).toEqual([]);
});

it('leaves migrating to migrate() when told to', async () => {
  const store = storeOf({ file, migrate: false });
  await expect(store.open()).rejects.toThrow('Run store.migrate()');
  await sqliteStore({ file, migrate: false }).migrate();
  expect(await store.create(newRun('a'))).toBeUndefined();
});

it('waits for a process that holds the new file, and migrates once', async () => {
  const script = `const db = new (require('libsql'))(process.argv[1]);
    db.exec('begin exclusive; create table app (a)'); console.log('locked');
    setTimeout(() => db.exec('commit'), 200);`;
  const child = spawn(process.execPath, ['-e', script, file]);
  const exited = once(child, 'exit');
  await once(child.stdout, 'data');
  await Promise.all([1, 2, 3, 4].map(() => storeOf({ file }).open(() => {})));
  expect(await exited).toEqual([0, null]);
  expect(new Database(file).prepare('select * from bareflow_schema').all()).toEqual([
    { version: 1 },
    { version: 2 },
    { version: 3 },
  ]);
});

it('refuses a newer store without changing a byte', async () => {
  new Database(file).exec(
    'create table bareflow_schema (version); insert into bareflow_schema values (4)',
  );
  const before = readFileSync(file);
  await expect(storeOf({ file }).open()).rejects.toMatchObject({ code: 'STORE_TOO_NEW' });
  await expect(sqliteStore({ file }).migrate()).rejects.toThrow('schema version 4');
  expect(readFileSync(file).equals(before)).toBe(true);
  expect(readdirSync(folder)).toEqual(['runs.db']);
});

it('names a file that is not a database', async () => {
  writeFileSync(file, 'text '.repeat(500));
  await expect(storeOf({ file }).open()).rejects.toThrow(
    `${file} could not be opened: file is not a database`,
  );
});

it('holds everything in the one file once closed', async () => {
  const store = storeOf({ file });
  await store.create(newRun('a'));
  await store.close();
  copyFileSync(file, `${file}.copy`);
  expect(await storeOf({ file: `${file}.copy` }).get('a')).toMatchObject(newRun('a'));
});

it('loses nothing to a full disk, and goes on when there is room', async () => {
  const database = new Database(file);
  const store = storeOf({ database });
  const lease = { id: 'a', uid: 'u', epoch: 1 };
  await store.create(newRun('a'), { leaseMillis: 9999 });
  await store.append(lease, 1, ['kept'], false);
  database.exec('pragma max_page_count = 40');
  const bodies = ['small', 'x'.repeat(500_000)];
  const full = { code: 'STORE_UNAVAILABLE', message: expect.stringContaining('disk is full') };
  await expect(store.append(lease, 2, bodies, false)).rejects.toMatchObject(full);
  await expect(store.create(newRun('b', bodies[1]))).rejects.toMatchObject(full);
  expect((await storeOf({ file }).journal('a')).items).toEqual(['kept']);
  database.exec('pragma max_page_count = 100000');
  expect(await store.append(lease, 2, bodies, false)).toBe(true);
  expect(await store.create(newRun('b'))).toBeUndefined();
});
