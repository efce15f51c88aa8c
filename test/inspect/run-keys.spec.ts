import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { BusinessException, SystemException } from 'bareflow';
import { replay, stubOperations } from 'bareflow/testing';
import { HOUR, startInspected } from './support.js';

const call = (name, rest = {}) => ({ name, module: 'm', operation: 'ok', ...rest });
const run = (flow, rest = {}) => ({ name: 'child', run: { flow }, ...rest });
const WAIT = { name: 'wait', waitFor: { signal: 'go' } };
const KIDS = [
  { name: 'quick', steps: [call('a')], output: { total: 7 } },
  { name: 'slow', steps: [WAIT] },
  { name: 'paid', steps: [call('a', { commit: true }), WAIT] },
  { name: 'late', timeout: '1m', steps: [WAIT] },
  { name: 'declined', steps: [call('a', { operation: 'decline' })] },
  { name: 'broken', steps: [call('a', { operation: 'crash' })] },
];

let app;
afterEach(() => app.close());

async function begin(flow, input = {}, attributes = {}) {
  app = await startInspected([{ name: 'f', ...flow }, ...KIDS], () =>
    stubOperations({
      'm.ok': {},
      'm.decline': new BusinessException('No', { code: 'DECLINED' }),
      'm.crash': new SystemException('Down'),
    }),
  );
  await app.runs.start('f', input, { runId: 'r', attributes });
  await app.settle();
}

const statesOf = ({ steps }) => Object.fromEntries(steps.map(({ step, state }) => [step, state]));

describe('the view', () => {
  test('of a parent and its child links both ways, and offers no signal to the parent', async () => {
    await begin({ steps: [run('slow')] });
    const parent = await app.detail('r');
    const [child] = parent.children;
    expect(parent).toMatchObject({
      waitingFor: [{ path: 'child', runId: child }],
      can: { signal: false, cancel: true },
    });
    expect(statesOf(parent)).toEqual({ child: 'waiting' });
    expect((await app.detail(child)).parent).toEqual({ runId: 'r', path: 'child' });
    await app.runs.signal(child, 'go');
    await app.settle();
    expect(statesOf(await app.detail('r'))).toEqual({ child: 'succeeded' });
  });

  test('shows a paced call as waiting, with its time', async () => {
    const rateLimit = { name: 'api', limit: 1, per: '1h' };
    await begin({ steps: [call('a', { rateLimit }), call('b', { rateLimit })] });
    const detail = await app.detail('r');
    expect(statesOf(detail)).toEqual({ a: 'succeeded', b: 'waiting' });
    expect(detail.waitingFor).toEqual([{ path: 'b', until: HOUR }]);
  });

  test('shows a continueAs inside a handler as leaving the flow', async () => {
    const again = { name: 'again', continueAs: {} };
    const block = { name: 'block', steps: [call('a', { operation: 'decline' })] };
    await begin({
      steps: [{ ...block, catch: [{ rethrow: true, steps: [again] }] }],
      finally: [{ name: 'rest', sleep: '1h' }],
    });
    expect(statesOf(await app.detail('r'))).toMatchObject({ block: 'handled', rest: 'waiting' });
  });

  const LOOP = {
    steps: [
      { ...WAIT, output: { n: '${n}' } },
      { name: 'again', continueAs: { input: { last: '${n}' } } },
    ],
  };
  const next = (n) => app.runs.signal('r', 'go', { n }).then(() => app.settle());

  test('that is open moves on to the next generation', async () => {
    await begin(LOOP);
    const view = await app.inspector.read('r', (found) => found);
    await next(1);
    const detail = await view.read(() => view.detail({ after: 0, limit: 10 }));
    expect(detail).toMatchObject({ generation: 1, input: { last: 1 }, trace: { items: [] } });
    expect(statesOf(detail)).toEqual({ wait: 'waiting' });
  });

  test('begins again if its generation is removed while it reads', async () => {
    await begin(LOOP);
    await next(1);
    const { definitions } = app.host.services;
    const { journal } = await app.host.services.store.get('r');
    const load = definitions.load.bind(definitions);
    jest.spyOn(definitions, 'load').mockImplementationOnce(async (hash) => {
      await next(2);
      await app.transaction(({ query }) =>
        query('delete from bareflow_journal where run = ?', [journal]),
      );
      return load(hash);
    });
    expect(await app.detail('r')).toMatchObject({ generation: 2, input: { last: 2 } });
  });

  test('masks a secret in a limit key, a next input and a child', async () => {
    const iban = 'DE02120300000000202051';
    await begin(
      {
        sensitive: ['iban'],
        concurrency: [{ key: '${iban}', limit: 1, holdWhileWaiting: true }],
        steps: [
          { name: 'again', when: '${first}', continueAs: { input: { iban: '${iban}' } } },
          call('a', { rateLimit: { key: '${iban}', limit: 1, per: '1s' } }),
          run('slow', { input: { account: '${iban}' } }),
        ],
      },
      { iban, first: true },
      { note: `for ${iban}` },
    );
    await app.runs.start('f', { iban }, { runId: 'queued' });
    await app.settle();
    const { runs } = await app.inspector.list({});
    const shown = [runs];
    for (const { runId } of runs) shown.push(await app.detail(runId), await app.recording(runId));
    expect(runs).toHaveLength(3);
    expect((await app.detail('queued')).reason).toMatch(/^It waits for a place under/);
    expect(JSON.stringify(shown)).not.toContain(iban);
  });
});

describe('replay', () => {
  const undoable = call('first', { compensate: { module: 'm', operation: 'ok' } });
  const recover = { catch: [{ steps: [call('recover')] }] };
  const race = [run('slow'), { name: 'clock', sleep: '1m' }];

  test.each([
    ['a child', [run('quick', { output: { n: '${total}' } }), call('b', { input: { n: '${n}' } })]],
    ['a child on its own', [{ name: 'child', run: { flow: 'slow', wait: false } }]],
    ['a child that is retried', [undoable, run('declined', { retry: { maxAttempts: 2 } })]],
    ["a child's own deadline", [run('late', recover)]],
    ['a child that times out', [undoable, run('slow', { timeout: '1m', commit: true })]],
    ['a committing child in doubt', [undoable, run('broken', { commit: true })]],
    ['a committing child that refuses', [undoable, run('declined', { commit: true })]],
    ['a committing child that is cancelled too late', [undoable, run('paid', { commit: true })]],
    ['a child that loses a race', [{ name: 'race', race }]],
    ['a child that is cancelled with its parent', [undoable, run('slow')]],
    [
      'a rate limit without its key',
      [call('a', { rateLimit: { key: '${x}', limit: 1, per: '1s' } })],
    ],
    [
      'a later generation',
      [{ name: 'again', unless: '${done}', continueAs: { input: { done: true } } }],
    ],
  ])('matches the export and the result of a run with %s', async (_name, steps) => {
    await begin({ steps });
    await app.advance(HOUR);
    const waiting = await app.recording('r');
    if (waiting.status === 'waiting') await app.runs.cancel('r').then(() => app.settle());
    const result = await app.runs.result('r').catch((error) => error);
    for (const recorded of [waiting, await app.recording('r'), result]) {
      expect((await replay(recorded, { name: 'f', steps })).difference).toBeUndefined();
    }
  });

  test('reports a changed input of a child or of the next generation', async () => {
    const flowWith = (one, other) => ({
      name: 'f',
      steps: [
        run('quick', { input: { n: one } }),
        { name: 'again', continueAs: { input: { n: other } } },
      ],
      finally: [{ name: 'rest', sleep: '1h' }],
    });
    await begin(flowWith(1, 1));
    const recorded = await app.recording('r');
    const differenceOf = async (flow) => (await replay(recorded, flow)).difference;
    expect(await differenceOf(flowWith(1, 1))).toBeUndefined();
    expect(await differenceOf(flowWith(2, 1))).toMatchObject({ kind: 'input', path: 'child' });
    expect(await differenceOf(flowWith(1, 2))).toMatchObject({ kind: 'input', path: 'again' });
  });
});
