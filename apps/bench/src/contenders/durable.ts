import type { FlowDefinition } from 'bareflow';
import { bullmqDispatcher } from 'bareflow/bullmq';
import { DurableFlowsModule, FlowRuns } from 'bareflow/durable';
import { postgresStore } from 'bareflow/postgres';
import { sqliteStore } from 'bareflow/sqlite';
import { BASE_FLOW, boot, tracedN } from '../app.js';
import { timeRuns, type Load } from '../measure.js';
import type { Contender } from './index.js';

export interface DurableSetup {
  readonly store: { connectionString: string } | { file: string };
  readonly queue?: { postgres: string } | { redis: string };
}

export const durableModule = ({ store, queue }: DurableSetup) =>
  DurableFlowsModule.forRoot({
    store: 'file' in store ? sqliteStore(store) : postgresStore(store),
    dispatcher: queue && bullmqDispatcher(queue),
  });

export async function bootDurable(setup: DurableSetup, moreFlows: FlowDefinition[] = []) {
  const app = await boot([BASE_FLOW, ...moreFlows], { imports: [durableModule(setup)] });
  const runs = app.get(FlowRuns);
  const run = async (n: number) => {
    const { runId } = await runs.start('base', { n });
    return tracedN(await runs.result(runId));
  };
  return { app, runs, run };
}

export async function start(settings: DurableSetup & Load): Promise<Contender> {
  const { app, run } = await bootDurable(settings);
  return { sample: () => timeRuns(run, settings), close: () => app.close() };
}
