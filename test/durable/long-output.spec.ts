import { describe, expect, it } from '@jest/globals';
import { PathStepEvaluator } from '../../libs/core/src/index.js';
import { FlowEngine } from '../../libs/platform/src/index.js';
import { linkedEntities } from '../support/linked-entities.js';
import { refuse, scene, step, undoneBy, waitFor } from './scene.js';

const path = new PathStepEvaluator();
const EVALUATORS = {
  'with references': path,
  'without references': {
    evaluateInput: (...given) => path.evaluateInput(...given),
    evaluateOutput: (...given) => path.evaluateOutput(...given),
  },
};

const nest = (levels, wrap) => Array.from({ length: levels }).reduce(wrap, 'end');
const endless = () => ({
  get next() {
    return endless();
  },
});
class Order {
  constructor() {
    Object.defineProperty(this, 'lines', {
      enumerable: true,
      get() {
        throw new Error('Not loaded');
      },
    });
  }
}

/** Fields that no mapping reads. They come before those that are read. */
const UNREAD = {
  'forty linked entities': () => ({ user: linkedEntities(20) }),
  'linked entities deeper than the limit': () => ({ user: linkedEntities(150) }),
  'linked entities in a Set': () => ({ users: new Set(linkedEntities(20).groups) }),
  'sharing without a cycle': () => ({ tree: nest(40, (inner) => [inner, inner]) }),
  'a deep chain': () => ({ chain: nest(1000, (next) => ({ next })) }),
  'an endless getter': endless,
  'a long text': () => ({ text: 'x'.repeat(300_000) }),
  'many fields': () => Object.fromEntries(Array.from({ length: 30_000 }, (_, n) => [`k${n}`, n])),
  'a getter that throws': () => new Order(),
};
const rows = Array.from({ length: 50 }, (_, id) => ({ id }));
const receipt = nest(12, (inner) => ({ inner }));
const returning = (unread) => () =>
  Object.assign(unread(), { id: 7, address: { city: 'Oslo' }, rows, receipt });

const load = step('load', {
  output: { id: '${id}', address: '${address}', last: '${rows[49].id}', count: '${rows.length}' },
  ...undoneBy('unload', { input: { receipt: '${receipt}', count: '${context:count}' } }),
});
const CONTEXT = { id: 7, address: { city: 'Oslo' }, last: 49, count: 50 };

describe.each(Object.entries(EVALUATORS))('an evaluator %s', (_name, evaluator) => {
  it.each(Object.entries(UNREAD))('reads past %s, also after a resume', async (_kind, unread) => {
    const ops = { load: returning(unread), fail: refuse };
    const steps = [load, waitFor('go'), step('fail')];
    const { open, calls } = scene(steps, { ops, engine: { evaluator }, maxValueBytes: 200_000 });
    const first = await open();
    await first.start();
    await first.reaches('waiting');
    await first.host.close();
    const { runs, end, store } = await open();
    await runs.signal('r', 'go');
    const { context, error } = await end();
    expect([error.cause.code, context]).toEqual(['NO', CONTEXT]);
    expect(calls.map(({ input }) => input)).toEqual([{}, {}, { receipt, count: 50 }]);
    expect((await store.journal('r')).items[0].length).toBeLessThan(100_000);
  });

  const execute = (value, output) =>
    new FlowEngine({ invoker: { invoke: () => value }, evaluator }).execute({
      name: 'main',
      steps: [step('load', { output })],
    });

  it.each([20, 150])('keeps the trace of %d linked users short in process', async (count) => {
    const output = { city: '${address.city}', name: '${groups[3].name}' };
    const result = await execute(linkedEntities(count), output);
    expect(result.context).toEqual({ city: 'city 0', name: 'group 3' });
    expect(result.trace.entries[0].rawOutput.id).toBe(0);
    expect(JSON.stringify(result).length).toBeLessThan(100_000);
  });

  it.each([20, 150])('fails a mapping that picks a cycle among %d users', async (count) => {
    const error = await execute(linkedEntities(count), { all: '${groups}' }).catch((it) => it);
    expect(error.cause.message).toMatch(/Step "load".* is (a cycle|nested too deeply)/);
    expect(JSON.stringify(error.result).length).toBeLessThan(100_000);
  });

  it('leaves a large output whole in process when it is not repetitive', async () => {
    const shared = { currency: 'NOK' };
    const value = { lines: Array.from({ length: 10_000 }, (_, id) => ({ id, shared })) };
    expect((await execute(value, {})).trace.entries[0].rawOutput).toEqual(value);
  });

  it('does not undo with missing values when compensate.input picks a cycle', async () => {
    const steps = [step('load', undoneBy('unload', { input: { all: '${groups}' } })), step('fail')];
    const ops = { load: () => linkedEntities(20), fail: refuse };
    const { open, made } = scene(steps, { ops, engine: { evaluator } });
    const { start, end } = await open();
    await start();
    expect((await end()).compensationErrors[0].error.message).toMatch(/all.* is a cycle/);
    expect(made()).toEqual(['load', 'fail']);
  });
});

const SECRET = 'made-up-secret-4242';

it.each([
  ['a secret', { card: SECRET }, { sensitive: ['card'] }],
  ['a credential', { headers: { Authorization: `Bearer ${SECRET}` } }, {}],
])('%s that an excerpt leaves out is scrubbed after a resume', async (_name, holder, flow) => {
  const deep = nest(15, (inner) => (inner === 'end' ? holder : { inner }));
  const ops = { load: () => ({ user: linkedEntities(20), deep, note: `paid by ${SECRET}` }) };
  const steps = [step('load', { output: { note: '${note}' } })];
  const { open } = scene({ steps, ...flow }, { ops });
  const first = await open();
  await first.start();
  await first.end();
  const shown = JSON.stringify(await (await open()).end());
  expect(shown).toContain('paid by [masked]');
  expect(shown).not.toContain(SECRET);
});
