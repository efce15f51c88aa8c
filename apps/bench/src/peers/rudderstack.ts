import type { Contender } from '../contenders/index.js';
import { increment, STEPS, timeRuns, type Load } from '../measure.js';
import { loadPeer } from './load.js';

interface Api {
  WorkflowEngineFactory: {
    create(
      workflow: object,
      options: object,
    ): Promise<{ execute(input: object): Promise<{ output: { n: number } }> }>;
  };
}

export async function start(load: Load): Promise<Contender> {
  const { WorkflowEngineFactory } = await loadPeer<Api>('@rudderstack/workflow-engine');
  const steps = Array.from({ length: STEPS }, (_, at) => ({
    name: `step${at}`,
    template: `$.increment({ n: ${at === 0 ? '.n' : `$.outputs.step${at - 1}.n`} })`,
  }));
  const engine = await WorkflowEngineFactory.create(
    { name: 'base', templateType: 'jsontemplate', steps },
    { rootPath: '.', creationTimeBindings: { increment } },
  );
  const run = async (n: number) => (await engine.execute({ n })).output.n;
  return { sample: () => timeRuns(run, load) };
}
