import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import Database from 'libsql';
import pg from 'pg';
import { MIGRATIONS } from '../../libs/sql/src/database/migrations.js';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { until } from '../chaos/processes.js';
import { startHost, tempFile } from '../support/durable.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { startRelease } from './upgrade/start-release.js';
import { DAY, flows, LACKED, large, modulesFor, outcomeOf, START } from './upgrade/world.js';

const ENCRYPTION = { keys: [{ id: 'one', key: '1'.repeat(64) }] };
const WORKER = { pollMillis: 20, leaseMillis: 60_000 };
/** The first worker is inside their step `charge` at the upgrade, which takes all of its slots. */
const HELD = ['mid-step', 'cancelled mid-step'];

/** Each run's status at the upgrade, the calls that it has left, and its end. */
const RUNS = {
  completed: ['completed', [], 'completed'],
  failed: ['failed', ['reserve', 'charge', 'close'], 'completed'],
  sleeping: ['waiting', ['close'], 'completed'],
  'signalled early': ['waiting', ['close'], 'completed'],
  parked: ['parked', ['wrap', 'charge', 'close'], 'completed'],
  'long name': ['parked', ['only'], 'completed'],
  'wide name': ['parked', ['only'], 'completed'],
  woken: ['queued', ['close'], 'completed'],
  'cancelled waiting': ['queued', ['undo charge', 'undo reserve'], 'cancelled'],
  'mid-step': ['running', ['charge', 'close'], 'completed'],
  'cancelled mid-step': ['running', ['charge', 'undo charge', 'undo reserve'], 'cancelled'],
  queued: ['queued', ['reserve', 'charge', 'close'], 'completed'],
  'cancelled queued': ['queued', [], 'cancelled'],
} as const;
const IDS = Object.keys(RUNS);

let release: Awaited<ReturnType<typeof startRelease>>;
/** What happens when the release itself takes the runs over. */
let withoutUpgrade;

const inputOf = (id) => ({ note: large(id), gift: id === 'parked', nap: id === 'sleeping' });
const pack = (ask, id) => ask('signal', id, 'packed', { box: large('box') }, { id: 'p' });
const send = (ask, id, van = 'late') => ask('signal', id, 'sent', { van }, { id: 's' });
const eachRun = async (read) =>
  Object.fromEntries(await Promise.all(IDS.map(async (id) => [id, await read(id)])));
const callsByRun = (calls) => eachRun((id) => calls.filter(({ runId }) => runId === id));

/** Has the release bring a run into each state, and leaves its two apps running. */
async function fill(store, encryption?) {
  const api = await release.open({ store, encryption, worker: false });
  const worker = await release.open({
    store,
    encryption,
    worker: { ...WORKER, concurrency: HELD.length },
    retentionMillis: DAY / 2,
    lacked: LACKED,
    held: HELD,
    refused: 'failed',
  });
  const start = (runId) => {
    const flow = runId.endsWith(' name') ? runId.replace(' ', '-') : 'order';
    return api('start', flow, inputOf(runId), { runId, attributes: { tenant: 'acme' } });
  };
  const reaches = (id, status) =>
    until(`${id} to be ${status}`, async () => (await api('get', id)).status === status);

  const early = IDS.slice(0, IDS.indexOf(HELD[0]));
  await Promise.all(early.map(start));
  await Promise.all([pack(api, 'completed'), send(api, 'completed')]);
  await send(api, 'signalled early', 'early');
  for (const id of early) await reaches(id, RUNS[id][0].replace('queued', 'waiting'));

  await Promise.all(HELD.map(start));
  const isHeld = ({ runId, step }) => HELD.includes(runId) && step === 'charge';
  await until('the held calls', async () => (await worker('calls')).filter(isHeld).length === 2);
  await Promise.all([start('queued'), start('cancelled queued'), pack(api, 'woken')]);
  for (const id of ['cancelled waiting', 'cancelled queued']) await api('cancel', id);
  return { api, worker };
}

/** Sends what the runs still wait for. Some of the signals are repeats. */
async function finish(ask) {
  await ask('retry', 'failed');
  for (const id of IDS.filter((id) => !/^cancelled| name$/.test(id))) {
    await pack(ask, id);
    await send(ask, id);
  }
  await ask('advance', DAY);
  for (const id of IDS) {
    await until(`${id} to end`, async () => (await ask('get', id)).endedAt !== null, 20_000);
  }
  const outcomes = await eachRun((id) => ask('outcome', id));
  return { outcomes, calls: await callsByRun(await ask('calls')) };
}

beforeAll(async () => {
  release = await startRelease();
  const store = { file: tempFile() };
  const { api, worker } = await fill(store);
  await worker('close');
  await api('cancel', 'cancelled mid-step');
  withoutUpgrade = await finish(await release.open({ store, worker: WORKER }));
});
afterAll(() => release.stop());

function upgradesOn(emptyStore, createStore) {
  describe.each([
    ['in the clear', undefined],
    ['encrypted', ENCRYPTION],
  ])('%s', (_name, encryption) => {
    let store, read, closeReader, old, before, infos, host;
    const rowsOf = async (table, order, more = '') =>
      read(`select *${more} from bareflow_${table} order by ${order}`);
    // PostgreSQL gives a row that is written again a new xmin, and a rewritten table new places.
    const identity = () => (store.file ? ', rowid' : ', xmin::text, ctid::text');
    const snapshot = async () => ({
      runs: await rowsOf('runs', 'id'),
      journal: (await rowsOf('journal', '1, 2', identity())).map(Object.values),
      signals: (await rowsOf('signals', '1, 2', identity())).map(Object.values),
    });

    beforeAll(async () => {
      ({ store, read, close: closeReader } = await emptyStore());
      old = await fill(store, encryption);
      await old.api('cancel', 'cancelled mid-step');
      const record = `select 1 from bareflow_journal where run_id = 'cancelled mid-step' and seq = 3`;
      await until('the cancellation to be recorded', async () => (await read(record)).length > 0);
      infos = await eachRun((id) => old.api('get', id));
      before = await snapshot();
      await Promise.all([createStore(store).migrate(), createStore(store).migrate()]);
    });
    afterAll(async () => {
      await Promise.all([old.api('close'), old.worker('close'), host?.close()]);
      await closeReader();
    });

    it('is migrated once by two that start together, which rewrite no record or signal', async () => {
      expect(await eachRun((id) => infos[id].status)).toEqual(await eachRun((id) => RUNS[id][0]));
      const bodies = [
        ...before.journal.map((row) => row[2]),
        ...before.signals.map((row) => row[4]),
      ];
      expect(new Set(bodies.map((body) => body.startsWith('gcm:')))).toEqual(
        new Set([!!encryption]),
      );

      const { journal, signals } = await snapshot();
      expect({ journal, signals }).toEqual({ journal: before.journal, signals: before.signals });
      const versions = (await rowsOf('schema', 'version')).map(({ version }) => version);
      expect(versions).toEqual(MIGRATIONS.map((_, index) => index + 1));
    });

    it('takes no write from a process of the release, and lets none boot', async () => {
      const migrated = await snapshot();
      await old.worker('endHeldCalls');
      // The ended runs are now past their retention, and the sleep is over.
      await old.worker('advance', DAY);
      for (const request of [
        ['start', 'order', inputOf('late'), { runId: 'late' }],
        ['signal', 'sleeping', 'packed'],
        ['cancel', 'sleeping'],
        ['retry', 'failed'],
      ]) {
        await expect(old.api(...request)).rejects.toMatchObject({ code: 'STORE_UNAVAILABLE' });
      }
      for (const action of ['add to a journal', 'renew leases', 'find due runs', 'queue parked']) {
        const isRefusal = (message) => message.includes(`could not ${action}`);
        await until(`it to fail to ${action}`, async () =>
          (await old.worker('errors')).some(isRefusal),
        );
      }
      await expect(release.open({ store })).rejects.toMatchObject({ code: 'STORE_TOO_NEW' });
      expect(await snapshot()).toEqual(migrated);
    });

    it('goes on with every run as the release would have, beside a worker of the release', async () => {
      const callsOfOld = await old.worker('calls');
      const [clock, calls] = [new ManualClock(START), []];
      const open = (worker) =>
        startHost({
          flows,
          modules: modulesFor(calls),
          engine: { clock },
          store: createStore(store),
          encryption,
          worker,
        });

      const reader = await open(false);
      host = reader.host;
      const shown = await eachRun((id) => reader.runs.get(id));
      await host.close();
      // The migration has queued the two, so that they are parked again under the hash.
      for (const id of IDS.filter((id) => !id.endsWith(' name')))
        expect(shown[id]).toEqual(infos[id]);

      const { runs, errors } = ({ host } = await open(WORKER));
      // Stands for the minute that the old worker's leases have left.
      await read(
        `update bareflow_runs set lease_expires_at = 0 where epoch = 1 and id like '%mid-step' returning id`,
      );
      await runs.start('order', inputOf('sleeping'), { runId: 'sleeping' });
      await expect(
        runs.start('order', inputOf('other'), { runId: 'sleeping' }),
      ).rejects.toMatchObject({ code: 'RUN_CONFLICT' });
      const commands = {
        advance: (millis) => clock.advance(millis),
        outcome: (id) => outcomeOf(runs, id),
        calls: () => calls,
      };
      const seen = await finish((method, ...args) =>
        (method in commands ? commands : runs)[method](...args),
      );

      expect(seen).toEqual(withoutUpgrade);
      for (const [id, [, steps, end]] of Object.entries(RUNS)) {
        expect([id, seen.calls[id].map(({ step }) => step), seen.outcomes[id].status]).toEqual([
          id,
          steps,
          end,
        ]);
      }
      const cutOff = await callsByRun(callsOfOld);
      for (const id of HELD) expect(seen.calls[id][0]).toEqual(cutOff[id].at(-1));
      expect(seen.outcomes['signalled early'].output.van).toBe('early');
      expect([await old.worker('calls'), errors]).toEqual([callsOfOld, []]);
    });
  });
}

describe('a SQLite store that the release is working on', () => {
  upgradesOn(() => {
    const file = tempFile();
    const database = new Database(file, { timeout: 10_000 });
    return {
      store: { file },
      read: (sql) => database.prepare(sql).all(),
      close: () => database.close(),
    };
  }, sqliteStore);
});

describeWith('postgres', 'a PostgreSQL store that the release is working on', () => {
  let postgres;
  beforeAll(async () => void (postgres = await sharedPostgres()));
  afterAll(() => postgres.close());
  upgradesOn(async () => {
    const store = { connectionString: await postgres.createDatabase() };
    const client = new pg.Client(store);
    await client.connect();
    return {
      store,
      read: async (sql) => (await client.query(sql)).rows,
      close: () => client.end(),
    };
  }, postgresStore);
});
