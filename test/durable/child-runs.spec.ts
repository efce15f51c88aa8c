import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { onMeteredStores } from './metered.js';
import { breakDown, DAY, gate, onEveryBackend, refuse, scene, step } from './scene.js';
import { undoneBy, until, waitFor } from './scene.js';

/** `CHILDREN=1000` is the full size. */
const CHILDREN = Number(process.env.CHILDREN ?? 60);
const run = (rest = {}, options = {}) => ({
  name: 'child',
  run: { flow: 'kid', ...options },
  ...rest,
});
const family = (parent, kid, options = {}) =>
  scene(parent, {
    subFlows: [{ name: 'kid', ...(Array.isArray(kid) ? { steps: kid } : kid) }],
    ...options,
  });
const failing = (times, fail) => (input) => (times-- > 0 ? fail() : input);
const keysOf = (calls, name) =>
  calls.filter(({ operation }) => operation === name).map((call) => call.idempotencyKey);
const charge = step('charge', undoneBy('refund'));

/** The id of the parent's child with this index, once that waits and the parent does too. */
async function waitingChild(app, index = 0) {
  let id;
  await until(async () => (id = (await app.runs.get('r')).children?.[index]));
  await app.reaches('waiting', id);
  await app.reaches('waiting');
  return id;
}

onEveryBackend((backend) => {
  it('waits without a slot, links both ways, and hands on attributes and output', async () => {
    const { open, calls } = family(
      {
        steps: [run({ input: { at: '${at}' }, output: { got: '${back}' } })],
        output: { got: '${got}' },
      },
      { steps: [waitFor('go'), step('work')], output: { back: '${at}' } },
      { backend: await backend(), worker: { concurrency: 1 } },
    );
    const [app] = [await open(), await open()];
    await app.start({ at: new Date(5) }, { attributes: { tenant: 'acme' } });
    const id = await waitingChild(app);
    expect((await app.runs.get('r')).waitingFor).toEqual([{ path: 'child', runId: id }]);
    expect((await app.runs.get(id)).parent).toEqual({ runId: 'r', path: 'child' });
    await app.runs.signal(id, 'go');
    expect((await app.end()).output).toEqual({ got: new Date(5) });
    expect(calls).toMatchObject([{ runId: id, attributes: { tenant: 'acme' } }]);
  });

  it('starts each child of a loop once, on two workers', async () => {
    const each = run({ input: { n: '${item}' }, output: { n: '${n}' } });
    const forEach = { items: '${items}', concurrency: CHILDREN, steps: [each] };
    const { open, calls } = family(
      {
        steps: [{ name: 'all', forEach: { ...forEach, collect: { n: '${n}' } } }],
        output: { n: '${n}' },
      },
      { steps: [step('work', { input: { n: '${n}' } })], output: { n: '${n}' } },
      { backend: await backend() },
    );
    const apps = [await open(), await open()];
    const items = [...Array(CHILDREN).keys()];
    await apps[0].start({ items });
    expect((await apps[1].end()).output).toEqual({ n: items });
    expect(calls.map(({ input }) => input.n).sort((a, b) => a - b)).toEqual(items);
    expect((await apps[0].runs.get('r')).children).toHaveLength(Math.min(CHILDREN, 100));
    expect(apps.flatMap(({ errors }) => errors)).toEqual([]);
  }, 120_000);
});

describe('the end of a child', () => {
  it('is an error that catch can take, with its code and details', async () => {
    const handler = { name: 'note', set: { details: '${errorDetails}' } };
    const app = await family(
      [run({ catch: [{ codes: ['SOLD_OUT'], steps: [handler] }] })],
      [{ name: 'no', fail: { code: 'SOLD_OUT', details: { left: 0 } } }],
    ).open();
    await app.start();
    expect(await app.end()).toMatchObject({
      status: 'completed',
      context: { details: { left: 0 } },
    });
  });

  it('is CHILD_CANCELLED when somebody else cancels it', async () => {
    const app = await family([run()], [waitFor('go')]).open();
    await app.start();
    await app.runs.cancel(await waitingChild(app));
    expect((await app.end()).error).toMatchObject({ code: 'CHILD_CANCELLED' });
  });

  it.each([
    ['in doubt', breakDown, []],
    ['refused', refuse, ['release']],
  ])('decides a step with commit when its payment is %s', async (_how, fail, undone) => {
    const parent = [step('reserve', undoneBy('release')), run({ commit: true })];
    const { open, made } = family(parent, [step('pay', { commit: true })], { ops: { pay: fail } });
    const app = await open();
    await app.start();
    expect((await app.end()).status).toBe('failed');
    expect(made()).toEqual(['reserve', 'pay', ...undone]);
  });

  it('is kept for a parent that is parked on another branch', async () => {
    const parallel = [run({}, { id: 'kid' }), step('sync')];
    const parent = { steps: [{ name: 'both', parallel }], catch: [{ park: true }] };
    const { open, made, called } = family(parent, [charge, waitFor('go')]);
    const app = await open({ ops: { sync: failing(1, () => called('charge').then(breakDown)) } });
    await app.start();
    await app.reaches('parked');
    await app.runs.signal('kid', 'go');
    await app.end('kid');
    await app.runs.retry('r');
    expect((await app.end()).status).toBe('completed');
    expect(made()).toEqual(['sync', 'charge', 'sync']);
  });

  it('does not matter with wait: false, and the child outlives a cancelled parent', async () => {
    const start = run({ output: { id: '${runId}' } }, { wait: false, id: '${name}' });
    const app = await family([start, waitFor('stay')], [waitFor('go')]).open();
    await app.start({ name: 'kid-7' });
    await waitingChild(app);
    await app.runs.cancel('r');
    expect(await app.end()).toMatchObject({ status: 'cancelled', context: { id: 'kid-7' } });
    await app.runs.signal('kid-7', 'go');
    expect((await app.end('kid-7')).status).toBe('completed');
  });

  it('travels up through deep nesting, under ids that stay short', async () => {
    const deeper = { name: 'deeper', run: { flow: 'main' }, input: { n: '${n}' } };
    const count = step('count', { input: { n: '${n}' }, output: { n: '${n}' } });
    const ops = { count: ({ n }) => (n === 0 ? refuse() : { n: n - 1 }) };
    const { open, calls } = scene([count, deeper], { ops });
    const app = await open();
    await app.start({ n: CHILDREN / 4 });
    expect((await app.end()).error).toMatchObject({ code: 'NO' });
    expect(new Set(calls.map(({ runId }) => runId)).size).toBe(CHILDREN / 4 + 1);
    expect(calls.at(-1).runId).toHaveLength(117);
  }, 60_000);
});

describe('stopping the step', () => {
  it('has the child undo its calls before the parent does, and runs a child in finally', async () => {
    const tidy = { name: 'tidy', run: { flow: 'tidy' } };
    const { open, made } = scene(
      { steps: [step('reserve', undoneBy('release')), run()], finally: [tidy] },
      {
        subFlows: [
          { name: 'kid', steps: [charge, waitFor('go')] },
          { name: 'tidy', steps: [step('sweep')] },
        ],
      },
    );
    const app = await open();
    await app.start();
    await waitingChild(app);
    await app.runs.cancel('r');
    expect((await app.end()).status).toBe('cancelled');
    expect(made()).toEqual(['reserve', 'charge', 'refund', 'release', 'sweep']);
  });

  it('at its timeout is a TIMEOUT, and the next attempt has a new child', async () => {
    const { open, clock, made, calls } = family(
      [run({ timeout: '1d', retry: { maxAttempts: 2 } })],
      [charge, waitFor('go')],
    );
    const app = await open();
    await app.start();
    for (const index of [0, 1]) {
      await waitingChild(app, index);
      await clock.advance(DAY);
    }
    expect((await app.end()).error).toMatchObject({ code: 'TIMEOUT' });
    expect(made()).toEqual(['charge', 'refund', 'charge', 'refund']);
    expect(new Set(keysOf(calls, 'charge')).size).toBe(2);
  });

  it.each([
    [
      'a signal',
      (app) => app.runs.signal('r', 'skip'),
      'cancelled',
      ['charge', 'refund', 'skipped'],
    ],
    ['the child', (app, id) => app.runs.signal(id, 'go'), 'completed', ['charge', 'done']],
  ])('in a race that %s wins', async (_winner, act, status, expected) => {
    // oxlint-disable-next-line no-thenable -- `then` is a key of the flow language
    const leadsTo = (name) => ({ then: [step(name)] });
    const race = [run(leadsTo('done')), waitFor('skip', leadsTo('skipped'))];
    const { open, made } = family([{ name: 'first', race }], [charge, waitFor('go')]);
    const app = await open();
    await app.start();
    const id = await waitingChild(app);
    await act(app, id);
    expect((await app.end()).status).toBe('completed');
    expect([(await app.end(id)).status, made()]).toEqual([status, expected]);
  });
});

describe('another attempt of the step', () => {
  it.each([
    ['a system error', breakDown, 1],
    ['a refusal', refuse, 2],
  ])('goes on with the same child after %s, and repeats no success', async (_why, fail, keys) => {
    const { open, made, calls } = family([run()], [step('charge'), step('ship')]);
    const app = await open({ ops: { ship: failing(1, fail) } });
    await app.start();
    expect((await app.end()).status).toBe('failed');
    await app.runs.retry('r');
    expect((await app.end()).status).toBe('completed');
    expect(made()).toEqual(['charge', 'ship', 'ship']);
    expect(new Set(keysOf(calls, 'ship')).size).toBe(keys);
  });

  it('takes the result of a child that was retried by itself', async () => {
    const parks = { steps: [run({}, { id: 'kid' })], catch: [{ park: true }] };
    const { open, made } = family(parks, [step('charge'), step('ship')]);
    const app = await open({ ops: { ship: failing(1, refuse) } });
    await app.start();
    await app.reaches('parked');
    await app.reaches('failed', 'kid');
    await app.runs.retry('kid');
    await app.end('kid');
    await app.runs.retry('r');
    expect((await app.end()).status).toBe('completed');
    expect(made()).toEqual(['charge', 'ship', 'ship']);
  });

  it('retries a child that has reported but has not been released yet', async () => {
    const { open, made } = family([run({ retry: { maxAttempts: 2 } })], [step('ship')]);
    const app = await open({ ops: { ship: failing(1, breakDown) } });
    const { store } = app;
    const takenOver = gate();
    const [release, link] = [store.release.bind(store), store.setParentStep.bind(store)];
    store.release = async (lease, request) => {
      if (request.reportedTo) await takenOver.wait();
      return release(lease, request);
    };
    store.setParentStep = (...args) => link(...args).finally(takenOver.open);
    await app.start();
    expect((await app.end()).status).toBe('completed');
    expect(made()).toEqual(['ship', 'ship']);
  });

  const again = run({ onError: { action: 'RETRY' } });
  const [book, ship] = [step('book', undoneBy('unbook')), step('ship')];
  const commits = step('charge', { commit: true });
  const grandchild = { name: 'pay', run: { flow: 'pay' } };
  const later = { name: 'next', when: { not: '${paid}' }, continueAs: { input: { paid: true } } };
  it.each([
    ['has undone all', 2, [charge, ship], {}],
    ['has passed a commit', 1, [commits, book, ship], {}],
    ['could not undo a call', 1, [charge, ship], { refund: breakDown }],
    ['has had a child of its own', 1, [grandchild, book, ship], {}],
    ['has continued', 1, [step('charge', { when: { not: '${paid}' } }), later, book, ship], {}],
  ])('after a refused child that %s charges %d time(s)', async (_what, times, steps, ops) => {
    const subFlows = [
      { name: 'kid', steps },
      { name: 'pay', steps: [step('charge')] },
    ];
    const { open, calls } = scene([{ ...again, input: { paid: false } }], { subFlows });
    const app = await open({ ops: { ship: refuse, ...ops } });
    await app.start();
    expect((await app.end()).error).toMatchObject({ code: 'NO' });
    expect(keysOf(calls, 'charge')).toHaveLength(times);
  });

  it('does not replace a child that timed out after its commit', async () => {
    const timed = run({ timeout: '1d', retry: { maxAttempts: 3 } });
    const { open, clock, made } = family([timed], [commits, waitFor('go')]);
    const app = await open();
    await app.start();
    await waitingChild(app);
    await clock.advance(DAY);
    await until(async () => made().length > 1 || (await app.runs.get('r')).status === 'failed');
    expect(made()).toEqual(['charge']);
    const { entries } = (await app.end()).trace;
    expect(entries.map(({ error }) => error.code)).toEqual(['TIMEOUT', 'CHILD_CANCELLED']);
  });
});

describe('a child that cannot start', () => {
  const limited = (more) => ({ concurrency: [{ name: 'pool', limit: 1, ...more }] });
  it.each([
    ['RUN_CONFLICT', { steps: [run({}, { id: 'r' })] }, {}],
    ['RUN_CONFLICT', { steps: [run({}, { id: 'a' }), run({ name: 'twin' }, { id: 'a' })] }, {}],
    ['INVALID_INPUT', { steps: [run({}, { id: 'x'.repeat(300) })] }, {}],
    ['INVALID_INPUT', { steps: [run()] }, { inputSchema: { type: 'object', required: ['n'] } }],
    ['CONCURRENCY_DEADLOCK', { steps: [run()], ...limited({ holdWhileWaiting: true }) }, limited()],
  ])('fails the step with %s (%#)', async (code, parent, kid) => {
    const app = await family(parent, { steps: [step('work')], ...kid }).open();
    await app.start();
    expect((await app.end()).error).toMatchObject({ code });
  });

  it('gets the place that its waiting parent has given up', async () => {
    const parent = { steps: [run()], ...limited() };
    const app = await family(parent, { steps: [step('work')], ...limited() }).open();
    await app.start();
    expect((await app.end()).status).toBe('completed');
  });

  it('parks the parent until a worker has its flow, or it is cancelled', async () => {
    const { open, made } = family([run()], [step('work')]);
    const old = await open({ subFlows: [] });
    for (const runId of ['r', 'other']) await old.start({}, { runId });
    expect((await old.reaches('parked')).reason).toMatch(/needs the flow "kid"/);
    await old.reaches('parked', 'other');
    await old.runs.cancel('other');
    expect((await old.end('other')).status).toBe('cancelled');
    await open();
    expect((await old.end()).status).toBe('completed');
    expect(made()).toEqual(['work']);
  });
});

onMeteredStores((backend) => {
  it("masks the parent's secrets in the child, and stores nothing readable", async () => {
    const secret = 'tok_4242424242';
    const stored = await backend();
    const app = await family(
      { sensitive: ['card'], steps: [run({ input: { pan: '${card}' } })] },
      [step('charge', { input: { number: '${pan}' } })],
      {
        backend: stored,
        encryption: { keys: [{ id: 'k', key: Buffer.alloc(32, 1).toString('base64') }] },
        ops: { charge: ({ number }) => Promise.reject(new Error(`Bad card ${number}`)) },
      },
    ).open();
    await app.start({ card: secret });
    const parent = await app.end();
    const child = await app.end((await app.runs.get('r')).children[0]);
    expect(parent.error.message).toContain('Bad card [masked]');
    const tables = ['runs', 'journal', 'signals'];
    const rows = await Promise.all(
      tables.map((name) => stored.sql(`select * from bareflow_${name}`)),
    );
    expect(inspect([parent.error, child.error, app.events], { depth: 20 })).not.toContain(secret);
    expect(JSON.stringify(rows)).not.toMatch(/tok_42|Bad card/);
  });

  it('keeps a failed child past retention while its step may go on with it', async () => {
    const stored = await backend();
    const retried = run({ retry: { maxAttempts: 2, delay: '2d' } });
    const { open, clock, made } = family([retried], [step('charge'), step('ship')], {
      backend: stored,
      retentionMillis: 1,
    });
    const app = await open({ ops: { ship: failing(1, breakDown) } });
    await app.start();
    await until(async () => (await app.runs.get('r')).waitingFor[0]?.until);
    await app.reaches('failed', (await app.runs.get('r')).children[0]);
    await clock.advance(DAY);
    expect(await app.store.prune(clock.now(), 10)).toBe(0);
    await clock.advance(DAY);
    await app.end();
    expect(made()).toEqual(['charge', 'ship', 'ship']);

    await until(async () => (await app.runs.list({ status: 'completed' })).runs.length === 2);
    await clock.advance(DAY);
    await until(async () => (await app.runs.list()).runs.length === 0);
    for (const table of ['journal', 'signals'])
      expect(await stored.sql(`select * from bareflow_${table}`)).toEqual([]);
  });
});
