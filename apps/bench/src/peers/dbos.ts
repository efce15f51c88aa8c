import type { Contender } from '../contenders/index.js';
import { increment, STEPS, timeRuns, type Load } from '../measure.js';
import { loadPeer } from './load.js';

type Body = typeof increment;
type Count = { n: number };

interface Api {
  DBOS: {
    setConfig(config: object): void;
    registerStep(body: Body, config: object): Body;
    registerWorkflow(body: Body, config: object): Body;
    registerQueue(name: string, options: object): Promise<unknown>;
    startWorkflow(
      workflow: Body,
      params: object,
    ): (input: Count) => Promise<{ getResult(options: object): Promise<Count> }>;
    launch(): Promise<void>;
    shutdown(): Promise<void>;
  };
}

const POLL_MILLIS = 10;

export async function start(
  settings: Load & { url: string; queued?: boolean },
): Promise<Contender> {
  const { DBOS } = await loadPeer<Api>('@dbos-inc/dbos-sdk');
  const step = DBOS.registerStep(increment, { name: 'increment' });
  const workflow = DBOS.registerWorkflow(
    async (count) => {
      for (let at = 0; at < STEPS; at++) count = await step(count);
      return count;
    },
    { name: 'base' },
  );
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: settings.url,
    logLevel: 'error',
    enableOTLP: false,
    tracingEnabled: false,
  });
  await DBOS.launch();
  // The caller bounds the runs under way. A limit on the queue would only cost it more queries.
  if (settings.queued) await DBOS.registerQueue('bench', { minPollingIntervalMs: POLL_MILLIS });

  const direct = async (n: number) => (await workflow({ n })).n;
  const queued = async (n: number) => {
    const handle = await DBOS.startWorkflow(workflow, { queueName: 'bench' })({ n });
    return (await handle.getResult({ pollingIntervalMs: POLL_MILLIS })).n;
  };
  return {
    sample: () => timeRuns(settings.queued ? queued : direct, settings),
    close: () => DBOS.shutdown(),
  };
}
