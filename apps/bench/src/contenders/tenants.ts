import type { FlowDefinition } from 'bareflow';
import { BASE_FLOW, SLOW_FLOW, tracedN } from '../app.js';
import { check, keepBusy, timeRuns, type Load } from '../measure.js';
import { countRuns, vacuumAndCheckpoint } from '../postgres.js';
import { bootDurable } from './durable.js';
import type { Contender } from './index.js';

/** Only a run with `isSlow` takes its time, so that a backlog of those lasts through all rounds. */
const LIMITED_FLOW: FlowDefinition = {
  ...BASE_FLOW,
  name: 'limited',
  concurrency: [{ key: '${tenant}', limit: 2 }],
  steps: [
    {
      name: 'slowly',
      when: '${isSlow}',
      steps: SLOW_FLOW.steps.map((step) => ({ ...step, name: `slow-${step.name}` })),
    },
    ...BASE_FLOW.steps,
  ],
};

interface Settings extends Load {
  readonly connectionString: string;
  readonly backlog: number;
}

/** Times the runs of one tenant, while the worker goes through another's backlog. */
export async function start(settings: Settings): Promise<Contender> {
  const { connectionString, backlog } = settings;
  const { app, runs } = await bootDurable({ store: { connectionString } }, [LIMITED_FLOW]);
  const startBusy = (n: number) => runs.start('limited', { n, tenant: 'busy', isSlow: true });
  if (backlog > 0) await keepBusy(Math.min(backlog, 200), (begun) => begun < backlog, startBusy);
  await vacuumAndCheckpoint(connectionString);
  const run = async (n: number) => {
    const { runId } = await runs.start('limited', { n, tenant: 'other', isSlow: false });
    return tracedN(await runs.result(runId), BASE_FLOW.steps.length + 1);
  };
  const sample = async () => {
    const timed = await timeRuns(run, settings);
    check(
      'most of the backlog being left',
      (await countRuns(connectionString, 'queued')) >= backlog / 2,
      true,
    );
    return timed;
  };
  return { sample, close: () => app.close() };
}
