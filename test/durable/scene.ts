import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe } from '@jest/globals';
import { bullmqDispatcher } from '../../libs/bullmq/src/index.js';
import { BusinessException, SystemException } from '../../libs/core/src/index.js';
import { postgresStore } from '../../libs/sql/src/postgres.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { startHost, tempFile } from '../support/durable.js';
import { runSql, startRedis } from '../support/servers.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';

export const DAY = 86_400_000;
export const step = (name, rest = {}) => ({ name, module: 'm', operation: name, ...rest });
export const undoneBy = (operation, rest = {}) => ({
  compensate: { module: 'm', operation, ...rest },
});
export const waitFor = (signal, rest = {}) => ({ name: signal, waitFor: { signal }, ...rest });
export const hang = () => new Promise(() => {});
export const hangUntilAborted = (_input, { signal }) =>
  new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
export const refuse = () => Promise.reject(new BusinessException('no', { code: 'NO' }));
export const breakDown = () => Promise.reject(new SystemException('broke'));

export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, wait: () => opened };
}

export async function until(condition) {
  for (const limit = performance.now() + 15_000; !(await condition()); await sleep(5)) {
    if (performance.now() > limit) throw new Error(`Never came true: ${condition}`);
  }
}

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

function operationsOf(value, found = new Set()) {
  if (typeof value !== 'object' || value === null) return found;
  if (value.operation) found.add(value.operation);
  for (const part of Object.values(value)) operationsOf(part, found);
  return found;
}

export function sqlite(file = tempFile()) {
  return { file, options: () => ({ store: sqliteStore({ file }) }) };
}

/** Hosts that share a store, a manual clock and a list of calls. The flow is named `main`. */
export function scene(flow, { backend = sqlite(), ...shared } = {}) {
  const clock = new ManualClock(1_000_000);
  const calls = [];

  /** An operation that `ops` does not list returns its input; one that it sets to null is absent. */
  async function open(given = {}) {
    const { ops, main = flow, subFlows = [], engine, worker, ...options } = { ...shared, ...given };
    const flows = [
      { name: 'main', ...(Array.isArray(main) ? { steps: main } : main) },
      ...subFlows,
    ];
    const all = Object.fromEntries([...operationsOf(flows)].map((name) => [name, (each) => each]));
    const present = Object.entries({ ...all, ...ops }).filter(([, act]) => act);
    const noted = present.map(([operation, act]) => [
      operation,
      (input, call) => {
        calls.push({
          ...call,
          progress: call.progress,
          lastProgress: call.lastProgress,
          operation,
          input,
        });
        return act(input, call);
      },
    ]);
    const started = await startHost({
      flows,
      modules: { m: Object.fromEntries(noted) },
      engine: { clock, ...engine },
      worker: worker === false ? false : { pollMillis: 15, ...worker },
      ...backend.options(),
      ...options,
    });
    const { host, runs, events } = started;
    const { store } = host.services;
    const thaw = gate();
    cleanUps.push(() => (thaw.open(), host.close()));
    return {
      ...started,
      store,
      start: (input?, more?) => runs.start('main', input, { runId: 'r', ...more }),
      /** The result, whether or not the run completed. */
      end: (id = 'r') =>
        runs
          .result(id)
          .catch((error) => (error.result ? { ...error.result, error } : Promise.reject(error))),
      async reaches(status, id = 'r') {
        let info;
        await until(async () => (info = await runs.get(id))?.status === status);
        return info;
      },
      eventsOf: (type) => events.filter((event) => event.type === type),
      /** Holds back all that the worker asks of the store, until the given function is called. */
      freeze() {
        for (const name of ['renew', 'renewAll', 'append', 'release', 'claim', 'due']) {
          const real = store[name].bind(store);
          store[name] = (...args) => thaw.wait().then(() => real(...args));
        }
        void host.services.dispatcher?.pause();
        return thaw.open;
      },
    };
  }
  const made = () => calls.map(({ operation }) => operation);
  const called = (operation) => until(() => made().includes(operation));
  return { open, clock, calls, made, called };
}

/** Runs `body` on each store and dispatcher. It gets a function that makes an empty backend. */
export function onEveryBackend(body) {
  let postgres;
  let redis;
  let queues = 0;
  afterAll(() => Promise.all([postgres?.close(), redis?.stop()]));
  const onPostgres = async (more = () => ({})) => {
    const connectionString = postgres.url;
    // Much quicker than a database for each test.
    await runSql(connectionString, 'drop schema public cascade; create schema public');
    return { options: () => ({ store: postgresStore({ connectionString }), ...more() }) };
  };

  describe('on SQLite', () => body(sqlite));
  describeWith('postgres', 'on PostgreSQL', () => {
    beforeAll(async () => void (postgres ??= await sharedPostgres()));
    body(() => onPostgres());
  });
  describeWith(['postgres', 'redis'], 'through BullMQ', () => {
    beforeAll(async () => {
      [postgres, redis] = await Promise.all([postgres ?? sharedPostgres(), startRedis()]);
    });
    body(() => {
      const queue = `queue${++queues}`;
      return onPostgres(() => ({ dispatcher: bullmqDispatcher({ redis: redis.url, queue }) }));
    });
  });
}
