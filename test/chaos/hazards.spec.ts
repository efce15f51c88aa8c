import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { jest } from '@jest/globals';
import { startPostgres } from '../support/servers.js';
import { chaosBuild } from '../support/shared.js';
import { describeWith } from '../support/stores.js';
import { readLog } from './log.js';
import { Site, until, type App } from './processes.js';

jest.setTimeout(90_000);

const worker = { leaseMillis: 600, pollMillis: 100 };
const UNHARMED = { status: 'completed', failedAttempts: 0 };
let build: string;
let site: Site;
let sqlite: string;

beforeAll(async () => void (build = await chaosBuild()));
beforeEach(() => {
  site = new Site(build);
  sqlite = join(site.folder, 'runs.db');
});
afterEach(() => site.close());

const start = (app: App, runId: string, input = {}) => app.ask('start', 'errand', input, { runId });
const callsOf = (runId: string): any[] =>
  readLog(site.log).filter((line) => line.type === 'start' && line.runId === runId);
const stepsOf = (runId: string) =>
  callsOf(runId).map(({ kind, path }) => (kind === 'undo' ? `undo ${path}` : path));
const reachSecondStep = (...runIds: string[]) =>
  until('the second step', () => runIds.every((runId) => stepsOf(runId).includes('second')));

describe('a run whose step kills its worker', () => {
  /** Restarts the only worker, as a supervisor would, until the run is parked. */
  async function parkAmong(innocents: Record<string, number>) {
    const bug = join(site.folder, 'bug');
    writeFileSync(bug, '');
    const api = await site.launch({ sqlite, worker: false }).ready;
    for (const [runId, millis] of Object.entries(innocents)) await start(api, runId, { millis });
    await start(api, 'deadly', { millis: 200, deadlyWhile: bug });

    let current = site.launch({ sqlite, worker });
    let deaths = 0;
    await until('the run to be parked', async () => {
      if (current.state === 'gone') {
        expect(current.child.signalCode).toBe('SIGKILL');
        deaths++;
        current = site.launch({ sqlite, worker });
      }
      return (await api.ask('get', 'deadly')).status === 'parked';
    });
    expect((await api.ask('get', 'deadly')).reason).toMatch(/keeps taking its worker down/);
    expect(deaths).toBeLessThanOrEqual(6);

    for (const runId of Object.keys(innocents)) {
      expect(await api.ask('get', runId)).not.toMatchObject({ status: 'parked' });
      expect(await api.ask('outcome', runId)).toMatchObject(UNHARMED);
      // It did share the worker's fate.
      expect(stepsOf(runId).filter((step) => step === 'second').length).toBeGreaterThan(1);
    }
    return { api, current, mend: () => rmSync(bug) };
  }

  it('is parked alone, and completes when it is mended and retried', async () => {
    const { api, mend } = await parkAmong({ a: 300, b: 300, c: 300 });
    mend();
    await api.ask('retry', 'deadly');
    expect(await api.ask('outcome', 'deadly')).toMatchObject(UNHARMED);
    expect(stepsOf('deadly').filter((step) => step !== 'second')).toEqual(['first', 'third']);
  });

  it('is told from a slow step, and can be cancelled without killing again', async () => {
    const { api, current } = await parkAmong({ slow: 1500 });
    const before = stepsOf('deadly');
    await api.ask('cancel', 'deadly');
    expect(await api.ask('outcome', 'deadly')).toMatchObject({ status: 'cancelled' });
    expect(stepsOf('deadly')).toEqual([...before, 'undo first']);
    expect(current.state).toBe('up');
  });
});

describe('SIGTERM', () => {
  it('lets calls end within the grace, hands runs back and records no failure', async () => {
    // With this lease, only a run that was handed back can go on before the test times out.
    const settings = { sqlite, worker: { leaseMillis: 600_000 }, shutdownGraceMillis: 1500 };
    const [old, api] = [site.launch(settings), site.launch({ sqlite, worker: false })];
    await Promise.all([old.ready, api.ready]);
    await Promise.all([start(old, 'brief', { millis: 800 }), start(old, 'long', { millis: 3000 })]);
    await reachSecondStep('brief', 'long');
    await old.kill('SIGTERM');

    expect(old.stderr).toBe('');
    for (const runId of ['brief', 'long']) {
      expect(await api.ask('get', runId)).toMatchObject({ status: 'queued', error: null });
      expect(stepsOf(runId)).toEqual(['first', 'second']);
    }
    site.launch(settings);
    expect(await api.ask('outcome', 'brief')).toMatchObject(UNHARMED);
    expect(await api.ask('outcome', 'long')).toMatchObject(UNHARMED);
    expect(stepsOf('brief')).toEqual(['first', 'second', 'third']);
    expect(stepsOf('long')).toEqual(['first', 'second', 'second', 'third']);
    const [, cutOff, repeat] = callsOf('long');
    expect(repeat).toMatchObject({ attempt: 1, key: cutOff.key });
  });
});

describe('a full disk', () => {
  it('refuses runs with a clear error, and loses none that it acknowledged', async () => {
    const full = await site.launch({ sqlite, worker, maxFileBytes: 2 ** 20 }).ready;
    const acknowledged: string[] = [];
    const fill = async () => {
      for (let n = 0; n < 200; n++) {
        await start(full, `run-${n}`, { millis: 300, ballast: 'x'.repeat(10_000) });
        acknowledged.push(`run-${n}`);
      }
    };
    await expect(fill()).rejects.toMatchObject({
      code: 'STORE_UNAVAILABLE',
      message: expect.stringMatching(/^The SQLite store at .*runs\.db could not .*disk/),
    });
    expect(acknowledged.length).toBeGreaterThan(1);
    await until('the worker to report it', () => full.backgroundErrors.length > 0);
    expect(full.backgroundErrors[0].code).toBe('STORE_UNAVAILABLE');
    expect(await full.ask('get', 'run-0')).toMatchObject({ runId: 'run-0', error: null });
    await full.kill();

    const roomy = await site.launch({ sqlite, worker }).ready;
    for (const runId of acknowledged) {
      expect(await roomy.ask('outcome', runId)).toMatchObject(UNHARMED);
      expect(new Set(callsOf(runId).map(({ key }) => key)).size).toBe(3);
    }
  });
});

describeWith('postgres', 'an unreachable database', () => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());

  it('gives a clear error, and the worker keeps its outcome until it is back', async () => {
    const settings = { postgres: server.url, worker: { leaseMillis: 60_000 } };
    const app = await site.launch(settings).ready;
    await start(app, 'kept', { millis: 1000 });
    await reachSecondStep('kept');

    await server.restart(async () => {
      const refusal = {
        code: 'STORE_UNAVAILABLE',
        message: expect.stringMatching(/^The PostgreSQL store could not .*ECONNREFUSED/),
      };
      await expect(site.launch(settings).ready).rejects.toThrow(/PostgreSQL store could not/);
      await expect(start(app, 'refused')).rejects.toMatchObject(refusal);
      await expect(app.ask('signal', 'kept', 'any')).rejects.toMatchObject(refusal);
      await until('the call to end', async () => (await app.ask('callsUnderWay')) === 0);
      expect(stepsOf('kept')).toEqual(['first', 'second']);
    });
    expect(await app.ask('outcome', 'kept')).toMatchObject(UNHARMED);
    expect(stepsOf('kept')).toEqual(['first', 'second', 'third']);
    expect(await app.ask('get', 'refused')).toBeUndefined();
  });
});
