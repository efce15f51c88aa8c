import { Socket } from 'node:net';
import { waitAtMost } from '../../../platform/src/internal.js';
import { loadPg } from './load-pg.js';

/** A `Pool` of pg. */
export interface PostgresPool {
  readonly totalCount: number;
  query(query: { text: string; values?: unknown[]; name?: string }): Promise<{ rows: unknown[] }>;
  end(): Promise<void>;
}

const POOL_SIZE = 10;
/** One renews leases, and one cancels the statements that have timed out. */
const RESERVED_CONNECTIONS = 2;
const END_MILLIS = 500;

export function maxStatementsIn(pool: PostgresPool | undefined): number {
  const size = (pool as { options?: { max?: number } } | undefined)?.options?.max ?? POOL_SIZE;
  return Math.max(1, Math.min(size, POOL_SIZE) - RESERVED_CONNECTIONS);
}

/** A pool that the store has made, rather than the app. */
export class OwnPool {
  private constructor(
    readonly pool: PostgresPool,
    private readonly sockets: Set<Socket>,
  ) {}

  static async create(connectionString: string): Promise<OwnPool> {
    const { Pool } = await loadPg();
    const sockets = new Set<Socket>();
    const pool = new Pool({
      connectionString,
      max: POOL_SIZE,
      fallback_application_name: 'bareflow',
      connectionTimeoutMillis: 5000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      // Replace connections now and then, or a prepared statement would keep the plan that suited
      // a table when it was small.
      maxUses: 1000,
      stream() {
        const socket = new Socket();
        sockets.add(socket);
        return socket.once('close', () => sockets.delete(socket));
      },
    });
    // The pool drops an idle connection that breaks, and the next query reports what is wrong.
    pool.on('error', () => {});
    return new OwnPool(pool, sockets);
  }

  /** A server that does not answer would keep the sockets, and so the process, alive. */
  async close(): Promise<void> {
    await waitAtMost(END_MILLIS, this.pool.end());
    for (const socket of this.sockets) socket.destroySoon();
  }
}
