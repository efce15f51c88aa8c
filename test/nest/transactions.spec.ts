import { readFileSync } from 'node:fs';
import { transformSync } from '@swc/core';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import Database from 'libsql';
import pg from 'pg';
import { DataSource, EntitySchema } from 'typeorm';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { jsc } from '../../scripts/swc-options.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { Operation, StepModule, SystemException } from '../../src/index.js';
import { tempFile } from '../support/durable.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { boot, flow } from './support.js';

const page = readFileSync(new URL('../../docs/transactions.md', import.meta.url), 'utf8');
const AsyncFunction = (async () => {}).constructor as any;

/** `result` is an expression for what the example has made. */
function runExample(heading, scope, result = '') {
  const [, source] = /```ts\n(.*?)```/s.exec(page.slice(page.indexOf(`## ${heading}\n`)));
  const { code } = transformSync(source, { jsc });
  const body = `${code}; return ${result}`;
  return new AsyncFunction(...Object.keys(scope), body)(...Object.values(scope));
}

const Order = new EntitySchema({
  name: 'orders',
  columns: {
    id: { type: 'text', primary: true },
    cents: { type: 'int' },
    paid: { type: 'boolean', default: false },
  },
});
const Account = new EntitySchema({
  name: 'accounts',
  columns: { id: { type: 'text', primary: true }, cents: { type: 'int' } },
});

const oneStep = (name, step) => ({ name, steps: [{ name: 'only', ...step }] });

async function bootDurable(store, definition, providers = []) {
  const imports = [DurableFlowsModule.forRoot({ store, worker: { pollMillis: 20 } })];
  return (await boot({ flows: [definition] }, { imports, providers })).app.get(FlowRuns);
}

describeWith('postgres', 'the examples of docs/transactions.md', () => {
  let server, pool, dataSource;

  beforeAll(async () => {
    server = await sharedPostgres();
    pool = new pg.Pool({ connectionString: server.url }).on('error', () => {});
    const options = { url: server.url, driver: pg, entities: [Order, Account], synchronize: true };
    dataSource = await new DataSource({ type: 'postgres', ...options }).initialize();
  });

  afterAll(async () => {
    await dataSource?.destroy();
    await pool?.end();
    await server?.close();
  });

  test.each(['pg', 'TypeORM'])('%s commits or rolls back the order with its run', async (name) => {
    const called = [];
    const invoker = {
      invoke: (_module, _operation, _input, call) => ({ value: called.push(call.runId) }),
    };
    const store = postgresStore({ connectionString: server.url });
    const { app } = await boot(
      { flows: [flow('fulfil', 'orders.fulfil')], invoker },
      { imports: [DurableFlowsModule.forRoot({ store, worker: { pollMillis: 20 } })] },
    );
    const runs = app.get(FlowRuns);
    const stored = async (id) => ({
      order: (await pool.query('select 1 from orders where id = $1', [id])).rowCount === 1,
      run: (await runs.get(`order-${id}`)) !== undefined,
    });
    const place = (id, afterStart) => {
      const start = (...given) => runs.start(...given).then(afterStart);
      return runExample(name, {
        pool,
        dataSource,
        Order,
        runs: { start },
        order: { id, cents: 5 },
      });
    };

    const [lost, kept] = [`${name}-lost`, `${name}-kept`];
    await expect(place(lost, () => Promise.reject(new Error('Later fault')))).rejects.toThrow(
      'Later fault',
    );
    expect(await stored(lost)).toEqual({ order: false, run: false });

    await place(kept, async () => expect(await stored(kept)).toEqual({ order: false, run: false }));
    expect(await stored(kept)).toEqual({ order: true, run: true });
    await runs.result(`order-${kept}`);
    expect(called).toEqual([`order-${kept}`]);
  });

  const onPostgres = () => postgresStore({ connectionString: server.url });

  test('a transfer happens once, although the answer to its commit is lost', async () => {
    const scope = { StepModule, Operation, DataSource, Account };
    const Accounts = await runExample('Writing exactly once', scope, 'Accounts');
    await pool.query(`insert into accounts values ('a', 10), ('b', 0)`);
    const transaction = (work) =>
      dataSource.transaction(work).then(() => Promise.reject(new SystemException('Lost')));
    const input = { from: 'a', to: 'b', cents: 3 };
    const step = { module: 'accounts', operation: 'transfer', input, retry: { maxAttempts: 2 } };
    const providers = [Accounts, { provide: DataSource, useValue: { transaction } }];
    const runs = await bootDurable(onPostgres(), oneStep('pay', step), providers);
    const { trace } = await runs.result((await runs.start('pay')).runId);
    expect(trace.entries.map(({ rawOutput }) => rawOutput)).toEqual([{ moved: 3 }]);
    const { rows } = await pool.query('select cents from accounts order by id');
    expect(rows).toEqual([{ cents: 7 }, { cents: 3 }]);
  });

  test('a signal is committed with its order', async () => {
    const runs = await bootDurable(onPostgres(), oneStep('wait', { waitFor: { signal: 'paid' } }));
    const order = { id: 'signalled', cents: 5 };
    await dataSource.manager.insert(Order, order);
    await runs.start('wait', {}, { runId: 'order-signalled' });
    await runExample('Signalling in your transaction', { dataSource, Order, runs, order });
    expect((await runs.result('order-signalled')).status).toBe('completed');
    expect((await pool.query('select id from orders where paid')).rows).toEqual([{ id: order.id }]);
  });
});

const onSqlite = () => sqliteStore({ file: tempFile() });

test('the example of signalWithStart starts its run once', async () => {
  const runs = await bootDurable(onSqlite(), oneStep('cart', { waitFor: { signal: 'added' } }));
  const scope = { runs, user: 'u', item: { sku: 1 }, eventId: 'e' };
  const add = () => runExample('Starting with a signal', scope, 'created');
  expect([await add(), await add()]).toEqual([true, false]);
  expect((await runs.result('cart-u')).trace.entries[0].rawOutput).toEqual({ sku: 1 });
});

test('the example of progress goes on at the page that failed', async () => {
  const copied = [];
  class Pages {
    copy(page) {
      if (copied.push(page) === 3) throw new SystemException('Down');
    }
  }
  const scope = { StepModule, Operation, Pages };
  const Export = await runExample('Progress of a long call', scope, 'Export');
  const step = {
    module: 'export',
    operation: 'copy',
    input: { count: 4 },
    retry: { maxAttempts: 2 },
  };
  const runs = await bootDurable(onSqlite(), oneStep('copy', step), [Export, Pages]);
  await runs.result((await runs.start('copy')).runId);
  expect(copied).toEqual([0, 1, 2, 2, 3]);
});

test('the example for SQLite commits the order with its run', async () => {
  const database = new Database(tempFile());
  database.exec('create table orders (id text, cents integer)');
  const runs = await bootDurable(sqliteStore({ database }), oneStep('fulfil', { set: { a: 1 } }));
  await runExample('Transactions on SQLite', { database, runs, order: { id: 'a', cents: 5 } });
  expect((await runs.result('order-a')).status).toBe('completed');
  expect(database.prepare('select id from orders').all()).toEqual([{ id: 'a' }]);
});
