import type { FlowStore } from '../../durable/src/index.js';
import type { Warn } from './database/connection.js';
import { flowStore } from './flow-store.js';
import { badOption, checkOptions } from './options.js';
import { createPool, PostgresConnection, type PostgresPool } from './postgres/connection.js';
import { POSTGRES } from './postgres/dialect.js';
import { postgresRunStatements } from './postgres/run-statements.js';

export type PostgresStoreOptions = (
  | { readonly connectionString: string; readonly pool?: undefined }
  | { readonly pool: PostgresPool; readonly connectionString?: undefined }
) & {
  /** `false` only checks the schema's version, and leaves the rest to `migrate()`. Default: true. */
  readonly migrate?: boolean;
};

/** Keeps runs in PostgreSQL, through a pool of its own or the app's pg pool. */
export function postgresStore(options: PostgresStoreOptions): FlowStore {
  checkOptions('postgresStore', options, ['connectionString', 'pool']);
  const { connectionString, pool, migrate } = options;

  if (pool === undefined) {
    if (typeof connectionString !== 'string' || connectionString === '') {
      throw badOption('postgresStore', 'connectionString', 'a postgres:// URL', connectionString);
    }
  } else if (typeof pool?.query !== 'function' || typeof pool.totalCount !== 'number') {
    // On a single client, our writes would join whatever transaction the app has open.
    throw badOption('postgresStore', 'pool', 'a Pool of pg', pool);
  }
  const connect = async (warn: Warn) =>
    new PostgresConnection(pool ?? (await createPool(connectionString)), pool === undefined, warn);
  const backend = { dialect: POSTGRES, label: 'The PostgreSQL store', connect };
  return flowStore(backend, postgresRunStatements(), migrate);
}
