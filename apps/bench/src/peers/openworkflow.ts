import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender } from '../contenders/index.js';
import { increment, STEPS, timeRuns, type Load } from '../measure.js';
import { loadPeer } from './load.js';

type Count = { n: number };

interface Backend {
  getWorkflowRun(key: { workflowRunId: string }): Promise<{ status: string; output: Count }>;
  stop(): Promise<void>;
}

interface Context {
  input: Count;
  step: { run(config: { name: string }, body: () => Promise<Count>): Promise<Count> };
}

interface Api {
  OpenWorkflow: new (options: { backend: Backend }) => {
    defineWorkflow(
      spec: { name: string },
      body: (context: Context) => Promise<Count>,
    ): { run(input: Count): Promise<{ workflowRun: { id: string } }> };
    newWorker(options: object): { tick(): Promise<number>; stop(): Promise<void> };
  };
}

interface PostgresApi {
  BackendPostgres: { connect(url: string): Promise<Backend> };
}

/** Its own loops wait up to a second, both for work and for a result, which would flatter us. */
const RESULT_POLL_MILLIS = 10;
const IDLE_TICK_MILLIS = 1;

export async function start(settings: Load & { url: string }): Promise<Contender> {
  const { OpenWorkflow } = await loadPeer<Api>('openworkflow');
  const { BackendPostgres } = await loadPeer<PostgresApi>('openworkflow/postgres');
  const backend = await BackendPostgres.connect(settings.url);
  const client = new OpenWorkflow({ backend });
  const workflow = client.defineWorkflow({ name: 'base' }, async ({ input, step }) => {
    let count = input;
    for (let at = 0; at < STEPS; at++) {
      count = await step.run({ name: `step${at}` }, () => increment(count));
    }
    return count;
  });
  const worker = client.newWorker({ concurrency: settings.atOnce });

  const run = async (n: number) => {
    const { workflowRun } = await workflow.run({ n });
    for (;;) {
      await sleep(RESULT_POLL_MILLIS);
      const { status, output } = await backend.getWorkflowRun({ workflowRunId: workflowRun.id });
      if (status !== 'pending' && status !== 'running') return output?.n;
    }
  };
  const sample = async () => {
    const turn = { isOver: false };
    const work = async () => {
      while (!turn.isOver) if ((await worker.tick()) === 0) await sleep(IDLE_TICK_MILLIS);
    };
    const timed = timeRuns(run, settings).finally(() => (turn.isOver = true));
    return (await Promise.all([timed, work()]))[0];
  };
  return { sample, close: () => worker.stop().then(() => backend.stop()) };
}
