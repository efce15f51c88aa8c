import type { Batch, Connection, Row } from '../database/connection.js';
import { READ_VERSION, VERSION_TABLE } from '../database/migrations.js';
import { loadPg } from './load-pg.js';

/** A `Pool` of pg. */
export interface PostgresPool {
  readonly totalCount: number;
  query(query: { text: string; values?: unknown[]; name?: string }): Promise<{ rows: unknown[] }>;
  end(): Promise<void>;
}

/** "bareflow" in ASCII. */
const MIGRATION_LOCK = 0x62617265666c6f77n;

export async function createPool(connectionString: string): Promise<PostgresPool> {
  const { Pool } = await loadPg();
  const pool = new Pool({
    connectionString,
    fallback_application_name: 'bareflow',
    connectionTimeoutMillis: 5000,
    query_timeout: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Replace connections now and then, or a prepared statement would keep the plan that suited
    // a table when it was small.
    maxUses: 1000,
  });
  // The pool drops an idle connection that breaks, and the next query reports what is wrong.
  pool.on('error', () => {});
  return pool;
}

/** Sends only whole transactions, so a process that freezes holds no lock. */
export class PostgresConnection implements Connection {
  constructor(
    private readonly pool: PostgresPool,
    /** The store made the pool, rather than the app, and so ends it. */
    private readonly owned: boolean,
  ) {}

  async read(text: string, params: readonly unknown[]): Promise<Row[]> {
    return (await this.pool.query({ text, values: [...params] })).rows as Row[];
  }

  commit(batches: readonly Batch[]): Promise<Row[][]> {
    return Promise.all(
      batches.map(async ({ name, statements, json }) => {
        const { rows } = await this.pool.query({
          text: statements[0]!,
          values: [json],
          // The app's pool may lead to a pooler that cannot keep prepared statements.
          name: this.owned ? `bareflow_${name}` : undefined,
        });
        return rows as Row[];
      }),
    );
  }

  async hasSchema(): Promise<boolean> {
    return (
      (await this.read('select 1 where to_regclass($1) is not null', ['bareflow_schema'])).length >
      0
    );
  }

  async configure(): Promise<void> {}

  async upgrade(version: number, statements: readonly string[]): Promise<void> {
    // At a stricter level, the version would be read as it was before the wait for the lock.
    const text = `set transaction isolation level read committed;
      do $migration$ begin
        perform pg_advisory_xact_lock(${MIGRATION_LOCK});
        ${VERSION_TABLE};
        if (${READ_VERSION}) < ${version} then
          ${statements.join(';\n')};
          insert into bareflow_schema values (${version});
        end if;
      end $migration$`;
    await this.pool.query({ text });
  }

  async close(): Promise<void> {
    if (this.owned) await this.pool.end();
  }
}
