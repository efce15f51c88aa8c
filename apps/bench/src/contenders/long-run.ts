import { FlowExecutor, type FlowDefinition, type FlowResult } from 'bareflow';
import { boot, counterStep, loopFlow, tracedN } from '../app.js';
import { check, liveBytes, timeRuns, type Load } from '../measure.js';
import type { Contender, Sample } from './index.js';

interface Workload {
  readonly flow: FlowDefinition;
  input(n: number): Record<string, unknown>;
  /** Checks the result, and gives `n` plus the number of steps. */
  end(result: FlowResult, n: number): unknown;
}

const chain = (length: number): Workload => ({
  flow: {
    name: 'chain',
    steps: Array.from({ length }, (_, at) => counterStep(`step${at}`, `key${at}`, `key${at + 1}`)),
    output: { n: `\${key${length}}` },
  },
  input: (n) => ({ key0: n }),
  end: (result) => tracedN(result, length),
});

const loop = (length: number): Workload => ({
  flow: loopFlow(),
  input: (n) => ({ items: Array.from({ length }, (_, at) => n + at) }),
  end({ output, trace }, n) {
    check('the number of trace entries', trace.entries.length, length);
    const sums = output.sums as number[];
    for (let at = 0; at < length; at++) check('a collected value', sums[at], n + at + 1);
    return sums.at(-1);
  },
});

const WORKLOADS = { chain, loop };

interface Settings extends Load {
  readonly workload: keyof typeof WORKLOADS;
  readonly steps: number;
  /** Never both: the collections that measuring memory forces make V8 discard its optimised code. */
  readonly measures: 'time' | 'memory';
  /** How many results are held while memory is measured. */
  readonly held: number;
}

export async function start(settings: Settings): Promise<Contender> {
  const { steps, held } = settings;
  const workload = WORKLOADS[settings.workload](steps);
  const app = await boot([workload.flow]);
  const executor = app.get(FlowExecutor);
  const execute = (n: number) => executor.execute(workload.flow.name, workload.input(n));

  async function measureMemory(): Promise<number> {
    const results: FlowResult[] = [];
    const before = await liveBytes();
    for (let n = 0; n < held; n++) {
      results.push(await execute(n));
      check('n', workload.end(results[n]!, n), n + steps);
    }
    return ((await liveBytes()) - before) / (results.length * steps);
  }

  return {
    async sample(): Promise<Sample> {
      if (settings.measures === 'memory') return { bytesPerStep: await measureMemory() };
      const run = async (n: number) => workload.end(await execute(n), n);
      const { microsPerRun } = await timeRuns(run, settings, steps);
      return { microsPerStep: microsPerRun / steps };
    },
    close: () => app.close(),
  };
}
