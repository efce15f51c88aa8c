import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DefaultStepEvaluator } from '../../libs/core/src/index.js';
import { compile, descendants } from '../../libs/core/src/internal.js';
import { FlowExecutor, FlowYamlParser } from '../../libs/runtime/src/index.js';
import { FlowVerifier } from '../../libs/analysis/src/index.js';
import {
  checkInputSchema,
  compileInputSchema,
} from '../../libs/runtime/src/schema/input-schema.js';
import { ManualClock } from '../../libs/testing/src/manual-clock.js';
import { chance, randomFlows, randomWorld } from '../support/random-flows.js';
import { mutatedFlow, VALUES } from './mutations.js';
import { checkFiles } from './support.js';

const check = (flows) => new FlowVerifier({ flows }).check();
const errorsIn = async (flows) =>
  (await check(flows)).filter(({ severity }) => severity === 'error');

test('no conformance flow has an error', async () => {
  const lines = readFileSync(new URL('../fixtures/conformance.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n');
  expect(lines).toHaveLength(150);
  for (const line of lines) {
    expect(
      await errorsIn([new FlowYamlParser().parse(JSON.stringify(JSON.parse(line).flow))]),
    ).toEqual([]);
  }
});

test('no random flow has an error', async () => {
  for (let seed = 0; seed < 60; seed++) expect(await errorsIn(randomFlows(seed).flows)).toEqual([]);
});

test('a damaged flow gets findings with a place, never a crash', async () => {
  const texts = Array.from({ length: 200 }, (_, seed) => {
    const flow = mutatedFlow(seed);
    return JSON.stringify(typeof flow.name === 'string' ? { ...flow, name: `n${seed}` } : flow);
  });
  const found = await checkFiles(texts);
  expect(found.length).toBeGreaterThan(200);
  expect(
    found.filter(({ line, message }) => !line || /cannot be parsed|undefined/.test(message)),
  ).toEqual([]);
});

/** Gives each read a place of its own, and makes conditions depend on names that steps write. */
function prepare(seed) {
  const { flows, input } = JSON.parse(JSON.stringify(randomFlows(seed, { depth: 2 })));
  const reads = new Map();
  for (const flow of flows) {
    flow.inputSchema = { required: Object.keys(input) };
    const { nodes } = compile(flow);
    const writtenAs = ({ at }) => at.reduce((part, key) => part[key], flow);
    const steps = nodes.map(writtenAs);
    // A loop's first round reads null for what a later step sets, which is how paging starts.
    const looped = descendants(nodes.filter(({ kind }) => kind === 'repeat')).map(writtenAs);
    for (const step of steps.filter(({ operation }) => operation === 'work')) {
      if (chance(seed, step.name, 'flip') < 0.2) step.output.no = true;
      if (chance(seed, step.name, 'guard') < 0.4) step.when = '${no}';
      // So does the first attempt, for what RETRY writes.
      if (looped.includes(step) || (step.onError ?? flow.onError)?.action === 'RETRY') continue;
      step.input = { [`read_${step.name}`]: step.input.x };
      reads.set(`read_${step.name}`, step.input[`read_${step.name}`].slice(2, -1));
    }
  }
  return { flows, input, reads };
}

test('a name that it is silent about is set when a run reads it', async () => {
  const seen = { silentAndSet: 0, reportedAndUnset: 0 };
  for (let seed = 0; seed < 200; seed++) {
    const { flows, input, reads } = prepare(seed);
    const parsed = flows.map((flow) => new FlowYamlParser().parse(JSON.stringify(flow, null, 1)));
    const reported = new Set(
      (await check(parsed)).map(({ sourceLine }) => /read_\w+/.exec(sourceLine)?.[0]),
    );
    const missed = [];
    class Watching extends DefaultStepEvaluator {
      evaluateInput(mapping, context) {
        const [key] = Object.keys(mapping);
        const isSet = reads.has(key) && context.contains(reads.get(key));
        if (reported.has(key)) seen.reportedAndUnset += isSet ? 0 : 1;
        else if (isSet) seen.silentAndSet += reads.get(key) === 'a' ? 0 : 1;
        else if (reads.has(key)) missed.push(key);
        return super.evaluateInput(mapping, context);
      }
    }
    const clock = new ManualClock();
    const { invoker } = randomWorld(clock, { seed, failureRate: 0.2 });
    const executor = new FlowExecutor({ flows: parsed, invoker, clock, evaluator: new Watching() });
    const run = executor.execute(flows.at(-1).name, input).catch((error) => error.result);
    await clock.advance(1e6);
    expect({ seed, missed, ran: Boolean(await run) }).toEqual({ seed, missed: [], ran: true });
  }
  expect(Math.min(seen.silentAndSet, seen.reportedAndUnset)).toBeGreaterThan(15);
});

test('a schema passes exactly when a run can compile it', () => {
  const keyword = fc.constantFrom(
    'type',
    'properties',
    'additionalProperties',
    'items',
    'required',
    'enum',
    'format',
    'pattern',
    'title',
    'minimum',
    'maxLength',
    'other',
  );
  const value = fc.constantFrom(
    ...VALUES,
    'string',
    'email',
    '\\-',
    ['null', 'string'],
    ['a', 'a'],
    { a: {} },
  );
  const property = fc.property(
    fc.dictionary(keyword, value, { maxKeys: 2, noNullPrototype: true }),
    (part) => {
      const definition = { name: 'f', inputSchema: { properties: { a: part } } };
      if (checkInputSchema(definition).some(({ severity }) => severity === 'error'))
        expect(() => compileInputSchema(definition)).toThrow();
      else compileInputSchema(definition);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 400 });
});
