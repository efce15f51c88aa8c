import { setTimeout } from 'node:timers/promises';
import type { FlowDefinition } from 'bareflow';
import type { FlowRuns } from 'bareflow/durable';
import { counterStep } from '../app.js';
import { check, keepBusy, liveBytes, timeRuns, type Load } from '../measure.js';
import { copyRun, countRuns, vacuumAndCheckpoint } from '../postgres.js';
import { bootDurable } from './durable.js';
import type { Contender } from './index.js';

const WAITING_FLOW: FlowDefinition = {
  name: 'waiting',
  steps: [
    { name: 'approval', waitFor: { signal: 'approved' }, timeoutMillis: 14 * 24 * 3_600_000 },
    counterStep('add'),
  ],
  output: { n: '${n}' },
};

interface Settings extends Load {
  readonly connectionString: string;
  readonly waiting: number;
  /** If starting them all would take longer, most are copied. */
  readonly seedMillis: number;
}

/** Resolves, with one of the ids, when all the runs have left the worker. */
async function startWaiting(runs: FlowRuns, count: number): Promise<string> {
  const { runId } = await runs.start('waiting', { n: 0 });
  let left = count - 1;
  await keepBusy(
    Math.min(left, 200),
    () => left > 0,
    () => runs.start('waiting', { n: left-- }),
  );
  const anyAre = async (status: 'queued' | 'running') =>
    (await runs.list({ status, limit: 1 })).runs.length > 0;
  while ((await anyAre('queued')) || (await anyAre('running'))) await setTimeout(50);
  return runId;
}

async function seed(runs: FlowRuns, { connectionString: url, waiting, seedMillis }: Settings) {
  const tenth = waiting / 10;
  // The first of them warm the worker up, so that compiled code is not counted as theirs.
  const warmUp = tenth / 2;
  await startWaiting(runs, warmUp);
  const before = await liveBytes();
  const began = performance.now();
  let runId = await startWaiting(runs, tenth);
  const rest = waiting - warmUp - tenth;
  const copied = (performance.now() - began) * 10 > seedMillis ? rest : 0;
  runId = copied ? await copyRun(url, runId, rest) : await startWaiting(runs, rest);
  await vacuumAndCheckpoint(url);
  check('the number of waiting runs', await countRuns(url, 'waiting'), waiting);
  const bytesPerRun = ((await liveBytes()) - before) / (waiting - warmUp - copied);

  await runs.signal(runId, 'approved', {});
  check('n after the signal', (await runs.result(runId)).output.n, 1);
  await runs.start('waiting', { n: 0 });
  return { bytesPerRun, copied };
}

export async function start(settings: Settings): Promise<Contender> {
  const { connectionString, waiting } = settings;
  const { app, runs, run } = await bootDurable({ store: { connectionString } }, [WAITING_FLOW]);
  const seeded = waiting > 0 ? await seed(runs, settings) : {};
  return {
    sample: async () => ({ ...seeded, ...(await timeRuns(run, settings)) }),
    close: () => app.close(),
  };
}
