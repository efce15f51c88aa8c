import { describe, it } from '@jest/globals';
import { pgbouncerAvailable, postgresAvailable, redisAvailable } from './servers.js';
import { betterSqliteAvailable } from './sqlite-drivers.js';

const SERVERS = {
  postgres: { available: postgresAvailable, program: 'PostgreSQL (initdb, postgres)' },
  pgbouncer: { available: pgbouncerAvailable, program: 'PgBouncer (pgbouncer)' },
  redis: { available: redisAvailable, program: 'Redis (redis-server, redis-cli)' },
  'better-sqlite3': { available: betterSqliteAvailable, program: 'better-sqlite3 (see .ci/run)' },
};
type Server = keyof typeof SERVERS;

/** A `describe` that needs servers. BAREFLOW_REQUIRE_SERVERS=1 turns its skip into a failure. */
export function describeWith(needs: Server | Server[], name: string, body: () => void): void {
  const missing = [needs].flat().filter((server) => !SERVERS[server].available);
  if (missing.length === 0) return describe(name, body);

  const reason = `not installed: ${missing.map((server) => SERVERS[server].program).join(', ')}`;
  if (process.env.BAREFLOW_REQUIRE_SERVERS === '1') {
    return it(name, () => {
      throw new Error(`BAREFLOW_REQUIRE_SERVERS=1 forbids skipping "${name}"; ${reason}`);
    });
  }
  // Jest hides the console of a file whose tests are all skipped.
  process.stderr.write(`Skipped "${name}"; ${reason}\n`);
  describe.skip(name, body);
}
