import type { FlowStore } from '../../durable/src/index.js';
import type { Backend } from './database/connection.js';
import { flowStore } from './flow-store.js';
import { badOption, checkOptions, timeoutOf } from './options.js';
import { PostgresConnection } from './postgres/connection.js';
import { POSTGRES } from './postgres/dialect.js';
import { maxStatementsIn, OwnPool, type PostgresPool } from './postgres/pool.js';
import { postgresRunStatements } from './postgres/run-statements.js';

export type PostgresStoreOptions = (
  | { readonly connectionString: string; readonly pool?: undefined }
  | { readonly pool: PostgresPool; readonly connectionString?: undefined }
) & {
  /** `false` only checks the schema's version, and leaves the rest to `migrate()`. Default: true. */
  readonly migrate?: boolean;
  /** A request that the database has not answered in this time fails. Default: 15000. */
  readonly timeoutMillis?: number;
};

/** Keeps runs in PostgreSQL, through a pool of its own or the app's pg pool. */
export function postgresStore(options: PostgresStoreOptions): FlowStore {
  checkOptions('postgresStore', options, ['connectionString', 'pool']);
  const { connectionString, pool, migrate } = options;
  const timeoutMillis = timeoutOf(options);

  if (pool === undefined) {
    if (typeof connectionString !== 'string' || connectionString === '') {
      throw badOption('postgresStore', 'connectionString', 'a postgres:// URL', connectionString);
    }
  } else if (typeof pool?.query !== 'function' || typeof pool.totalCount !== 'number') {
    // On a single client, our writes would join whatever transaction the app has open.
    throw badOption('postgresStore', 'pool', 'a Pool of pg', pool);
  }
  const backend: Backend = {
    dialect: POSTGRES,
    label: 'The PostgreSQL store',
    timeoutMillis,
    maxStatements: maxStatementsIn(pool),
    connect: async (warn) =>
      new PostgresConnection(pool ?? (await OwnPool.create(connectionString)), timeoutMillis, warn),
  };
  return flowStore(backend, postgresRunStatements(), migrate);
}
