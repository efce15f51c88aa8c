// An app's own database, which also holds the store, as each driver reaches it.
import { afterAll, beforeAll, describe } from '@jest/globals';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { tempFile } from '../support/durable.js';
import { sharedPostgres } from '../support/shared.js';
import { DRIVERS } from '../support/sqlite-drivers.js';
import { sqliteTransaction } from '../support/sqlite-transaction.js';
import { describeWith } from '../support/stores.js';

const LEDGER = 'create table ledger (entry text)';

export const book = (transaction, entry) =>
  transaction.query(`insert into ledger values ('${entry}') returning 1`, []);

function onSqlite(driver) {
  const file = tempFile();
  const database = driver.open(file);
  database.exec(LEDGER);
  const query = async (sql, params = []) => database.prepare(sql).all(...params);
  return {
    backend: { options: () => ({ store: sqliteStore({ database }) }) },
    query,
    transact: (work) => sqliteTransaction(database, () => work({ query })),
  };
}

export async function pgTransaction(pool, work, level = 'read committed') {
  const client = (await pool.connect()).on('error', () => {});
  try {
    await client.query(`begin isolation level ${level}`);
    const result = await work(client);
    await client.query('commit');
    return result;
  } catch (error) {
    await client.query('rollback').catch(() => {});
    throw error;
  } finally {
    client.release(true);
  }
}

/** Runs `body` for each driver. It gets a function that gives an empty database, and its dialect. */
export function withEveryDriver(body) {
  const withEntries = (own) => ({
    ...own,
    entries: async () => (await own.query('select entry from ledger')).map(({ entry }) => entry),
  });
  for (const driver of DRIVERS) {
    describeWith(driver.needs, `with ${driver.name}`, () =>
      body(async () => withEntries(onSqlite(driver)), 'sqlite'),
    );
  }

  describeWith('postgres', 'on PostgreSQL', () => {
    let server, pool, dataSource;
    beforeAll(async () => {
      server = await sharedPostgres();
      pool = new pg.Pool({ connectionString: server.url, max: 20 }).on('error', () => {});
      const options = { type: 'postgres', url: server.url, driver: pg } as const;
      dataSource = await new DataSource(options).initialize();
    });
    afterAll(async () => {
      await Promise.all([dataSource?.destroy(), pool?.end()]);
      await server?.close();
    });
    let hasTables = false;
    async function empty() {
      if (!hasTables) {
        const store = postgresStore({ connectionString: server.url });
        await Promise.all([store.migrate(), pool.query(LEDGER)]);
        hasTables = true;
      }
      // Much quicker than a new schema for each test.
      const { rows } = await pool.query(
        `select tablename from pg_tables where schemaname = 'public' and tablename <> 'bareflow_schema'`,
      );
      await pool.query(rows.map(({ tablename }) => `delete from ${tablename}`).join(';'));
    }
    const ways = {
      pg: (work) => pgTransaction(pool, work),
      'pg at repeatable read': (work) => pgTransaction(pool, work, 'repeatable read'),
      TypeORM: (work) => dataSource.transaction(work),
    };
    describe.each(Object.keys(ways))('with %s', (name) => {
      body(async () => {
        await empty();
        return withEntries({
          url: server.url,
          backend: { options: () => ({ store: postgresStore({ connectionString: server.url }) }) },
          query: async (sql) => (await pool.query(sql)).rows,
          transact: ways[name],
        });
      }, name);
    });
  });
}
