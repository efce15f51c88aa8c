import type { Contender } from '../contenders/index.js';
import { increment, STEPS, timeRuns, type Load } from '../measure.js';
import { loadPeer } from './load.js';

interface Api {
  Flow: new (spec: object) => {
    start(params: object, results: string[], resolvers: object): Promise<Record<string, unknown>>;
    reset(): void;
  };
}

export async function start(load: Load): Promise<Contender> {
  const { Flow } = await loadPeer<Api>('flowed');
  const tasks = Array.from({ length: STEPS }, (_, at) => {
    const [from, to] = [`n${at}`, `n${at + 1}`];
    const resolver = { name: 'increment', params: { n: from }, results: { n: to } };
    return [`step${at}`, { requires: [from], provides: [to], resolver }] as const;
  });
  const flow = new Flow({ tasks: Object.fromEntries(tasks) });
  const last = `n${STEPS}`;
  const resolvers = { increment };
  const run = async (n: number) => {
    const results = await flow.start({ n0: n }, [last], resolvers);
    flow.reset();
    return results[last];
  };
  return { sample: () => timeRuns(run, load) };
}
