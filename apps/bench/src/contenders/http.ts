import { NestFactory } from '@nestjs/core';
import type { FlowDefinition } from 'bareflow';
import { FlowRuns } from 'bareflow/durable';
import { FlowHttpModule } from 'bareflow/http';
import type { RunDetail, RunList } from '../../../../src/http/api.js';
import { appModule, counterStep, loopFlow, NEST_OPTIONS } from '../app.js';
import { check, keepBusy } from '../measure.js';
import { copyRun, countRuns, vacuumAndCheckpoint } from '../postgres.js';
import { durableModule } from './durable.js';
import type { Contender } from './index.js';

const SHORT_FLOW: FlowDefinition = { name: 'short', steps: [counterStep('add')] };
const PAGE = 50;

interface Settings {
  readonly connectionString: string;
  readonly stored: number;
  readonly attempts: number;
  readonly millis: number;
}

/** The long run is the only one of its flow. Gives its id. */
async function seed(runs: FlowRuns, { connectionString: url, stored, attempts }: Settings) {
  const complete = async (flow: string, input: Record<string, unknown>) =>
    (await runs.result((await runs.start(flow, input)).runId)).runId;
  const long = await complete('loop', { items: Array.from({ length: attempts }, (_, at) => at) });
  await copyRun(url, await complete('short', { n: 0 }), stored - 2);
  await vacuumAndCheckpoint(url);
  check('the number of stored runs', await countRuns(url, 'completed'), stored);
  return long;
}

export async function start(settings: Settings): Promise<Contender> {
  const { connectionString, attempts, millis } = settings;
  const imports = [
    durableModule({ store: { connectionString } }),
    FlowHttpModule.forRoot({ path: 'flows', allowUnauthenticated: true }),
  ];
  const root = appModule([SHORT_FLOW, loopFlow(100)], { imports });
  const app = await NestFactory.create(root, NEST_OPTIONS);
  await app.listen(0, '127.0.0.1');
  const api = `${await app.getUrl()}/flows/api`;
  const runId = await seed(app.get(FlowRuns), settings);

  async function millisFor<Body>(path: string, inspect: (body: Body) => void): Promise<number> {
    const began = performance.now();
    const request = async () => {
      const response = await fetch(`${api}/${path}`);
      check(`the status of ${path}`, response.status, 200);
      inspect((await response.json()) as Body);
    };
    const requests = await keepBusy(1, () => performance.now() - began < millis, request);
    return (performance.now() - began) / requests;
  }
  const list = (filter: string, length: number) =>
    millisFor<RunList>(`runs?limit=${PAGE}${filter}`, ({ runs }) => {
      check('the length of the list', runs.length, length);
    });

  return {
    sample: async () => ({
      listMillis: await list('', PAGE),
      filteredMillis: await list('&flow=loop&status=completed,failed', 1),
      runMillis: await millisFor<RunDetail>(`runs/${runId}`, ({ trace }) => {
        check('the number of attempts', trace.total, attempts);
      }),
    }),
    close: () => app.close(),
  };
}
