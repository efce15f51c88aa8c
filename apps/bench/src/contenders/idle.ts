import { setTimeout as sleep } from 'node:timers/promises';
import type { FlowDefinition } from 'bareflow';
import { FlowSchedules } from 'bareflow/durable';
import { cpuMillis, keepBusy, timeRuns, type Load } from '../measure.js';
import { countRuns, vacuumAndCheckpoint } from '../postgres.js';
import { bootDurable } from './durable.js';
import type { Contender } from './index.js';

const HOLDING_FLOW: FlowDefinition = {
  name: 'holding',
  concurrency: [{ key: '${tenant}', limit: 1, holdWhileWaiting: true }],
  steps: [{ name: 'approval', waitFor: { signal: 'approved' } }],
};

interface Settings extends Load {
  readonly connectionString: string;
  /** Each has a schedule, and a key with one run that holds its place and another in line. */
  readonly tenants: number;
}

/** Measures a worker's CPU time while nothing is due, and then the base flow. */
export async function start(settings: Settings): Promise<Contender> {
  const { connectionString, tenants, millis } = settings;
  const { app, runs, run } = await bootDurable({ store: { connectionString } }, [HOLDING_FLOW]);
  // Half a year away, so that it never comes during the benchmark.
  const cron = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  const addTenant = async (tenant: number) => {
    await app
      .get(FlowSchedules)
      .set('holding', { name: `tenant-${tenant}`, cron, input: { tenant } });
    await runs.start('holding', { tenant });
    await runs.start('holding', { tenant });
  };
  if (tenants > 0) await keepBusy(Math.min(tenants, 200), (begun) => begun < tenants, addTenant);
  while ((await countRuns(connectionString, 'waiting')) < tenants) await sleep(100);
  await vacuumAndCheckpoint(connectionString);

  const sample = async () => {
    const before = cpuMillis();
    await sleep(millis);
    const idleMillisPerSecond = ((cpuMillis() - before) / millis) * 1000;
    return { idleMillisPerSecond, ...(await timeRuns(run, settings)) };
  };
  return { sample, close: () => app.close() };
}
