import type { FlowStore } from '../../durable/src/contracts/run-store.js';
import { POSTGRES } from './database/dialect.js';
import {
  createPool,
  PostgresConnection,
  type PostgresPool,
} from './database/postgres-connection.js';
import { badOption, checkOptions, flowStore } from './flow-store.js';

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
  const connect = async () =>
    new PostgresConnection(pool ?? (await createPool(connectionString)), pool === undefined);
  return flowStore({ dialect: POSTGRES, label: 'The PostgreSQL store', connect }, migrate);
}
