import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { answers, flow, harness, step } from '../../../../test/support/harness.js';
import { CompositeFlowEngineEventListener, FlowExecutor } from '../../../runtime/src/index.js';
import { BusinessException, SystemException } from '../index.js';

const key = fc.constantFrom('a', 'b', 'constructor');
const mapping = fc.dictionary(
  key,
  fc.oneof(
    fc.nat(9),
    key.map((name) => `\${${name}}`),
  ),
);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const onError = maybe(
  fc.record({
    action: fc.constantFrom('STOP', 'CONTINUE', 'RETRY'),
    delayMillis: fc.nat(5),
    output: maybe(mapping),
  }),
);
const retry = maybe(
  fc.record({ maxAttempts: fc.integer({ min: 1, max: 4 }), delayMillis: fc.nat(5) }),
);
const answer = fc.oneof(
  fc.dictionary(key, fc.nat(9)),
  fc.constantFrom(new BusinessException('no'), new SystemException('down'), new Error('x')),
  fc.constantFrom(undefined, 5, { a() {} }),
);
const scenario = fc.record({
  onError,
  steps: fc.array(
    fc.record({
      keys: fc.record({ input: mapping, output: maybe(mapping), retry, onError }),
      script: fc.array(answer, { minLength: 1, maxLength: 5 }),
    }),
    { minLength: 1, maxLength: 5 },
  ),
});

async function play({ steps, onError }, options = {}) {
  const operations = Object.fromEntries(
    steps.map(({ script }, n) => [`s${n}`, answers(...script)]),
  );
  const bench = harness(operations, options);
  const definition = flow(
    steps.map(({ keys }, n) => step(`s${n}`, keys)),
    { onError },
  );
  return { ...bench, result: await bench.run(definition, { a: 1 }) };
}
const always = (holds) => fc.assert(fc.asyncProperty(scenario, holds), { seed: 5, numRuns: 150 });

it('pairs every start with its end', () =>
  always(async (given) => {
    const { events, types, result } = await play(given);
    const order = types().filter((type) => /^(Flow|Step)(Start|End)$/.test(type));
    const pairs = result.trace.entries.flatMap(() => ['StepStart', 'StepEnd']);
    expect(order).toEqual(['FlowStart', ...pairs, 'FlowEnd']);
    const places = (list) => list.map(({ path, attempt }) => `${path}#${attempt}`);
    for (const wanted of ['StepStart', 'StepEnd']) {
      expect(places(events.filter(({ type }) => type === wanted))).toEqual(
        places(result.trace.entries),
      );
    }
    expect(types().includes('UnhandledError')).toBe(result.status === 'failed');
  }));

it('keeps attempts within their bound, and makes none after a call has returned', () =>
  always(async (given) => {
    const { calls } = await play(given);
    for (const [n, { keys, script }] of given.steps.entries()) {
      const attempts = calls
        .filter((each) => each.operation === `s${n}`)
        .map(({ call }) => call.attempt);
      const extra = (keys.onError ?? given.onError)?.action === 'RETRY' ? 1 : 0;
      const untilReturn = script.findIndex((each) => !(each instanceof Error)) + 1 || Infinity;
      const bound = Math.min((keys.retry?.maxAttempts ?? 1) + extra, untilReturn);
      expect(attempts.length).toBeLessThanOrEqual(bound);
      expect(attempts).toEqual(attempts.map((_, index) => index + 1));
    }
  }));

it('makes the context of the input and the mapped outputs alone', () =>
  always(async (given) => {
    const { result } = await play(given);
    let context = { a: 1 };
    for (const entry of result.trace.entries) {
      expect(JSON.stringify(entry.beforeContext)).toBe(JSON.stringify(context));
      context = { ...context, ...entry.mappedOutput };
    }
    expect(JSON.stringify(result.context)).toBe(JSON.stringify(context));
  }));

it('gives equal runs equal traces and events', () =>
  always(async (given) => {
    const [one, other] = [await play(given), await play(given)];
    expect(JSON.stringify([one.result, one.events])).toBe(
      JSON.stringify([other.result, other.events]),
    );
  }));

it('lets no listener change the run or what the next one hears', () =>
  always(async (given) => {
    const heard = [];
    const meddle = (event) => {
      for (const part of [event, ...Object.values(event)]) {
        if (typeof part === 'object' && part && !(part instanceof Error))
          Reflect.set(part, 'a', -1);
      }
      throw new Error('thrown');
    };
    const listeners = [meddle, () => Promise.reject(new Error('x')), (event) => heard.push(event)];
    const listener = new CompositeFlowEngineEventListener(
      listeners.map((onEvent) => ({ onEvent })),
    );
    const watched = await play(given, { listener });
    const unwatched = await play(given, { listener: undefined });
    expect(JSON.stringify(watched.result)).toBe(JSON.stringify(unwatched.result));
    expect(JSON.stringify(heard)).toBe(JSON.stringify((await play(given)).events));
  }));

it('keeps 1,000 runs at once on one executor apart', async () => {
  const ids = Array.from({ length: 1000 }, (_, id) => id);
  const gate = [];
  const keys = new Set();
  const heard = new Map();
  const invoke = async (_module, operation, { id }, call) => {
    keys.add(call.idempotencyKey);
    if (operation === 'first' && call.attempt === 1) {
      // No run goes on until all are under way, and then the last goes first.
      await new Promise((open) => {
        if (gate.unshift(open) === ids.length) for (const each of gate) each();
      });
      if (id % 3 === 0) throw new SystemException(`down ${id}`);
    }
    if (operation === 'second' && id % 5 === 0) throw new BusinessException(`no ${id}`);
    return { echo: id, by: call.runId };
  };
  const steps = [
    step('first', {
      input: { id: '${id}' },
      output: { echo: '${echo}' },
      retry: { maxAttempts: 2 },
    }),
    step('second', { input: { id: '${echo}' }, output: { by: '${by}' } }),
  ];
  const onEvent = ({ type, runId, entry }) => {
    if (type === 'StepEnd')
      heard.set(runId, [...(heard.get(runId) ?? []), entry.evaluatedInput.id]);
  };
  const executor = new FlowExecutor({
    flows: [flow(steps)],
    invoker: { invoke },
    listener: { onEvent },
  });
  const results = await Promise.all(
    ids.map((id) => executor.execute('f', { id }).catch((error) => error.result)),
  );

  for (const [id, { runId, context, trace }] of results.entries()) {
    expect(context).toEqual({ id, echo: id, ...(id % 5 !== 0 && { by: runId }) });
    const own = id % 3 === 0 ? [id, id, id] : [id, id];
    expect(trace.entries.map((entry) => entry.beforeContext.id)).toEqual(own);
    expect(heard.get(runId)).toEqual(own);
  }
  expect(keys.size).toBe(2000);
});
