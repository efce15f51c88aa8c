import { FlowExecutor, type FlowDefinition, type FlowResult } from 'bareflow';
import { boot, counterStep, loopFlow, tracedN } from '../app.js';
import { check, liveBytes, timeRuns, type Load } from '../measure.js';
import type { Contender } from './index.js';

interface Shape {
  readonly flow: FlowDefinition;
  input(n: number): Record<string, unknown>;
  /** Checks the result, and gives `n` plus the number of steps. */
  end(result: FlowResult, n: number): unknown;
}

const chain = (length: number): Shape => ({
  flow: {
    name: 'chain',
    steps: Array.from({ length }, (_, at) => counterStep(`step${at}`, `key${at}`, `key${at + 1}`)),
    output: { n: `\${key${length}}` },
  },
  input: (n) => ({ key0: n }),
  end: (result) => tracedN(result, length),
});

const loop = (length: number): Shape => ({
  flow: loopFlow(),
  input: (n) => ({ items: Array.from({ length }, (_, at) => n + at) }),
  end({ output, trace }, n) {
    check('the number of trace entries', trace.entries.length, length);
    const sums = output.sums as number[];
    for (let at = 0; at < length; at++) check('a collected value', sums[at], n + at + 1);
    return sums.at(-1);
  },
});

const SHAPES = { chain, loop };

interface Settings extends Load {
  readonly shape: keyof typeof SHAPES;
  readonly steps: number;
  /** How many results are kept to be weighed. */
  readonly held: number;
}

export async function start(settings: Settings): Promise<Contender> {
  const { steps, held } = settings;
  const shape = SHAPES[settings.shape](steps);
  const app = await boot([shape.flow]);
  const executor = app.get(FlowExecutor);
  const execute = (n: number) => executor.execute(shape.flow.name, shape.input(n));

  async function weigh(): Promise<number> {
    const results: FlowResult[] = [];
    const before = await liveBytes();
    for (let n = 0; n < held; n++) {
      results.push(await execute(n));
      check('n', shape.end(results[n]!, n), n + steps);
    }
    return ((await liveBytes()) - before) / (results.length * steps);
  }

  return {
    async sample() {
      const run = async (n: number) => shape.end(await execute(n), n);
      const { microsPerRun } = await timeRuns(run, settings, steps);
      return { microsPerStep: microsPerRun / steps, bytesPerStep: await weigh() };
    },
    close: () => app.close(),
  };
}
