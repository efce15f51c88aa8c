import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { DataSource, EntitySchema } from 'typeorm';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { boot, flow } from './support.js';

const page = readFileSync(new URL('../../docs/transactions.md', import.meta.url), 'utf8');
const AsyncFunction = (async () => {}).constructor as any;

function runExample(heading, scope) {
  const [, source] = /```ts\n(.*?)```/s.exec(page.slice(page.indexOf(`### ${heading}\n`)));
  return new AsyncFunction(...Object.keys(scope), source)(...Object.values(scope));
}

const Order = new EntitySchema({
  name: 'orders',
  columns: { id: { type: 'text', primary: true }, cents: { type: 'int' } },
});

describeWith('postgres', 'the examples of docs/transactions.md', () => {
  let server, pool, dataSource;

  beforeAll(async () => {
    server = await sharedPostgres();
    pool = new pg.Pool({ connectionString: server.url });
    const options = { url: server.url, driver: pg, entities: [Order], synchronize: true };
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
});
