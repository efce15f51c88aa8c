import type { Contender } from '../contenders/index.js';
import { STEPS, timeRuns, type Load } from '../measure.js';
import { loadPeer } from './load.js';

type Count = { n: number };

interface Api {
  createFlow(name: string): {
    node(id: string, body: (node: { input: Count }) => Promise<object>, options: object): unknown;
    edge(from: string, to: string): unknown;
    toBlueprint(): object;
    getFunctionRegistry(): unknown;
  };
  FlowRuntime: new () => {
    run(
      blueprint: object,
      state: object,
      options: object,
    ): Promise<{ context: Record<string, Count> }>;
  };
}

export async function start(load: Load): Promise<Contender> {
  const flowcraft = await loadPeer<Api>('flowcraft');
  const flow = flowcraft.createFlow('base');
  const increment = async ({ input }: { input: Count }) => ({ output: { n: input.n + 1 } });
  for (let at = 0; at < STEPS; at++) {
    flow.node(`step${at}`, increment, at === 0 ? { inputs: 'first' } : {});
    if (at > 0) flow.edge(`step${at - 1}`, `step${at}`);
  }
  // `flow.run` would build the blueprint again for each run.
  const blueprint = flow.toBlueprint();
  const options = { functionRegistry: flow.getFunctionRegistry() };
  const runtime = new flowcraft.FlowRuntime();
  const last = `_outputs.step${STEPS - 1}`;
  const run = async (n: number) =>
    (await runtime.run(blueprint, { first: { n } }, options)).context[last]?.n;
  return { sample: () => timeRuns(run, load) };
}
