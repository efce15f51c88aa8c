import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const run = promisify(execFile);
const DEBIAN = '/usr/lib/postgresql';
const onPath = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
const inDebian = (existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
  .sort((a, b) => Number(b) - Number(a))
  .map((version) => join(DEBIAN, version, 'bin'));

const folderWith = (folders: string[], ...programs: string[]) =>
  folders.find((folder) => programs.every((program) => existsSync(join(folder, program))));
const postgresBin = folderWith([...onPath, ...inDebian], 'initdb', 'postgres');
const redisBin = folderWith(onPath, 'redis-server', 'redis-cli');
const pgbouncerBin = folderWith([...onPath, '/usr/sbin'], 'pgbouncer');

export const pgbouncerAvailable = pgbouncerBin !== undefined;
export const postgresAvailable = postgresBin !== undefined;
export const redisAvailable = redisBin !== undefined;

// The shell waits on a pipe from this process, so it cleans up even when we die by SIGKILL.
const KEEPER = `
  folder=$1; signal=$2; shift 2
  "$@" </dev/null 2>&1 & server=$!
  exec >/dev/null 2>&1
  read -r word
  kill -s "$signal" "$server"; wait "$server"
  [ "$word" = keep ] || rm -rf "$folder"`;

interface Launch {
  folder: string;
  command: (port: number) => string[];
  stopSignal: string;
  user?: { uid: number; gid: number };
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Resolves once the server takes connections, with a function that stops it. */
async function launch({ folder, command, stopSignal, user }: Launch, port: number) {
  const keeper = spawn('sh', ['-c', KEEPER, 'sh', folder, stopSignal, ...command(port)], {
    ...user,
    cwd: folder,
    detached: true,
    env: { ...process.env, LC_ALL: 'C' },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(keeper, 'exit');
  const halt = async (word: 'keep' | 'remove') => {
    keeper.ref();
    if (!keeper.stdin.writableEnded) keeper.stdin.end(`${word}\n`);
    await exited;
  };
  let log = '';
  const ready = await new Promise<boolean>((resolve) => {
    keeper.stdout.on('close', () => resolve(false));
    keeper.stdout.on('data', (chunk) => {
      log = (log + chunk).slice(-4000);
      if (/ready to accept connections|process up: PgBouncer/i.test(log)) resolve(true);
    });
  });
  if (!ready) {
    await halt('keep');
    throw new Error(`${command(port)[0]} did not start:\n${log}`);
  }
  for (const handle of [keeper, keeper.stdin as Socket, keeper.stdout as Socket]) handle.unref();
  return halt;
}

async function serve(options: Launch, triesLeft = 3) {
  const port = await freePort();
  const remove = () => rmSync(options.folder, { recursive: true, force: true });
  let halt: Awaited<ReturnType<typeof launch>>;
  try {
    halt = await launch(options, port);
  } catch (error) {
    // Another test may have taken the port since it was found free.
    if (triesLeft > 1) return serve(options, triesLeft - 1);
    remove();
    throw error;
  }
  return {
    port,
    /** Same port, same folder. `whileDown` runs between the stop and the start. */
    restart: async (whileDown?: () => unknown) => {
      await halt('keep');
      try {
        await whileDown?.();
      } finally {
        halt = await launch(options, port);
      }
    },
    stop: async () => {
      await halt('remove');
      remove();
    },
  };
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  const idsOf = (name: string) => {
    const id = (flag: string) => Number(execFileSync('id', [flag, name], { stdio: 'pipe' }));
    return { uid: id('-u'), gid: id('-g') };
  };
  try {
    return idsOf('postgres');
  } catch {
    return idsOf('nobody');
  }
}

export async function runSql(url: string, sql: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

/** Gives the URL of a new, empty database on the server of `serverUrl`. */
export async function createDatabase(serverUrl: string): Promise<string> {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await runSql(serverUrl, `create database ${name}`);
  return new URL(name, serverUrl).href;
}

export async function startPostgres({ fsync = true } = {}) {
  if (!postgresBin) throw new Error(`initdb and postgres are neither on PATH nor in ${DEBIAN}`);
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-postgres-'));
  const user = unprivilegedUser();
  if (user) chownSync(folder, user.uid, user.gid);
  const setup = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C'];
  // --no-sync is about initdb's own files, not the server's.
  await run(join(postgresBin, 'initdb'), [...setup, '--no-sync'], { ...user, cwd: folder }).catch(
    (error) => {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    },
  );
  const settings = ['-D', 'data', '-h', '127.0.0.1', '-k', '', '-N', '200'];
  if (!fsync) settings.push('-F');
  const { port, restart, stop } = await serve({
    folder,
    user,
    // An immediate shutdown, so a restart recovers from the log as it would after a crash.
    stopSignal: 'QUIT',
    command: (port) => [join(postgresBin, 'postgres'), ...settings, '-p', `${port}`],
  });
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  return { url, createDatabase: () => createDatabase(url), restart, stop };
}

/** PgBouncer in transaction mode, in front of one database. All clients share one connection. */
export async function startPgbouncer(databaseUrl: string) {
  if (!pgbouncerBin) throw new Error('pgbouncer is neither on PATH nor in /usr/sbin');
  const target = new URL(databaseUrl);
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-pgbouncer-'));
  const user = unprivilegedUser();
  if (user) chownSync(folder, user.uid, user.gid);
  const settings = (port: number) => [
    '[databases]',
    `pooled = host=127.0.0.1 port=${target.port} dbname=${target.pathname.slice(1)} user=postgres`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = any',
    'pool_mode = transaction',
    'default_pool_size = 1',
  ];
  const { port, stop } = await serve({
    folder,
    user,
    stopSignal: 'KILL',
    command(port) {
      writeFileSync(join(folder, 'pgbouncer.ini'), settings(port).join('\n'));
      return [join(pgbouncerBin, 'pgbouncer'), 'pgbouncer.ini'];
    },
  });
  return { url: `postgres://postgres@127.0.0.1:${port}/pooled`, stop };
}

/** It keeps nothing on disk, so a restart also empties it. */
export async function startRedis({ cluster = false } = {}) {
  if (!redisBin) throw new Error('redis-server and redis-cli are not on PATH');
  const settings = ['--bind', '127.0.0.1', '--save', ''];
  const busPort = cluster ? await freePort() : undefined;
  if (cluster) settings.push('--cluster-enabled', 'yes', '--cluster-port', `${busPort}`);
  const { port, restart, stop } = await serve({
    folder: mkdtempSync(join(tmpdir(), 'bareflow-redis-')),
    stopSignal: 'KILL',
    command: (port) => [join(redisBin, 'redis-server'), ...settings, '--port', `${port}`],
  });
  const send = async (...words: (string | number)[]) => {
    const args = ['-h', '127.0.0.1', '-p', port, ...words].map(String);
    return (await run(join(redisBin, 'redis-cli'), args)).stdout.trim();
  };
  const flush = () => send('flushall');
  return { url: `redis://127.0.0.1:${port}`, port, busPort, send, flush, restart, stop };
}
