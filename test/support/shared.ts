// What the specs of one jest run share. test/jest/global-setup.js makes and removes it.
import { createDatabase, runSql } from './servers.js';

async function ask(name: string): Promise<string> {
  const response = await fetch(`${process.env.BAREFLOW_TEST_RESOURCES}/${name}`);
  const text = await response.text();
  if (!response.ok) throw new Error(`The shared resource "${name}" could not be made: ${text}`);
  return text;
}

/** The folder of the program that the crash tests start, compiled from today's source. */
export const chaosBuild = () => ask('chaosBuild');

/** Brings the built console up to date. Call it before `bareflow/http` is loaded. */
export const buildConsole = () => ask('consoleBuild');

/**
 * Empty databases on the shared server: `url` is one, and `close` drops them all. A spec that
 * restarts the server, or reads server-wide state such as `pg_locks`, uses `startPostgres` instead.
 */
export async function sharedPostgres() {
  const serverUrl = await ask('postgres');
  const urls: string[] = [];
  const create = async () => {
    const url = await createDatabase(serverUrl);
    urls.push(url);
    return url;
  };
  const close = async () => {
    for (const url of urls.splice(0)) {
      await runSql(serverUrl, `drop database ${new URL(url).pathname.slice(1)} with (force)`);
    }
  };
  return { url: await create(), createDatabase: create, close };
}
