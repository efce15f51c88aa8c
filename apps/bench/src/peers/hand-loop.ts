import { randomUUID } from 'node:crypto';
import type { Contender } from '../contenders/index.js';
import { increment, STEPS, timeRuns, type Load } from '../measure.js';

function frozenCopy<Value extends object>(value: Value): Value {
  const copy = {} as Value;
  for (const key in value) copy[key] = value[key];
  return Object.freeze(copy);
}

/** No engine at all: only the copying, freezing and timing that the rules of a trace ask for. */
async function run(n: number): Promise<number> {
  const runId = randomUUID();
  const trace: object[] = [];
  let context = frozenCopy({ n });
  for (let step = 0; step < STEPS; step++) {
    const startTime = Date.now();
    const input = frozenCopy(context);
    const raw = frozenCopy(await increment(input));
    const mapped = frozenCopy(raw);
    const endTime = Date.now();
    trace.push(Object.freeze({ runId, step, context, input, raw, mapped, startTime, endTime }));
    context = mapped;
  }
  return trace.length === STEPS ? context.n : Number.NaN;
}

export async function start(load: Load): Promise<Contender> {
  return { sample: () => timeRuns(run, load) };
}
