import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { startPostgres, startRedis } from '../../../../test/support/servers.js';
import { query } from '../postgres.js';

/** The sizes, files and servers that a case may ask for. A server starts when it is first needed. */
export class Environment {
  /** The name and version of each server that was started. */
  readonly servers: string[] = [];
  readonly #folder = mkdtempSync(join(tmpdir(), 'bareflow-bench-'));
  #postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;
  #redis: Awaited<ReturnType<typeof startRedis>> | undefined;

  constructor(private readonly quick: boolean) {
    process.once('exit', () => rmSync(this.#folder, { recursive: true, force: true }));
  }

  size(full: number, quick: number): number {
    return this.quick ? quick : full;
  }

  file(name: string): string {
    return join(this.#folder, name);
  }

  /** The URL of a new, empty database. */
  async database(): Promise<string> {
    if (!this.#postgres) {
      this.#postgres = await startPostgres();
      const { url } = this.#postgres;
      const setting = async (name: string) => String((await query(url, `show ${name}`))[0]?.[name]);
      const syncing = `fsync ${await setting('fsync')}, synchronous_commit ${await setting('synchronous_commit')}`;
      this.servers.push(
        `PostgreSQL ${(await setting('server_version')).split(' ')[0]} (${syncing})`,
      );
    }
    return this.#postgres.createDatabase();
  }

  async redis(): Promise<string> {
    if (!this.#redis) {
      this.#redis = await startRedis();
      const client = new Redis(this.#redis.url);
      const info = await client.info('server').finally(() => client.disconnect());
      this.servers.push(`Redis ${/redis_version:(\S+)/.exec(info)?.[1]}`);
    }
    return this.#redis.url;
  }

  async close(): Promise<void> {
    await Promise.all([this.#postgres?.stop(), this.#redis?.stop()]);
  }
}
