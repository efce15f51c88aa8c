import { randomBytes } from 'node:crypto';
import { describe, expect, it, jest } from '@jest/globals';
import pg from 'pg';
import { z } from 'zod';
import { SystemException } from '../../libs/core/src/index.js';
import { withContract } from '../../libs/runtime/src/internal.js';
import { startProxy } from '../support/proxy.js';
import { book, pgTransaction, withEveryDriver } from './own-database.js';
import { breakDown, DAY, gate, hang, refuse, scene, step, undoneBy, until } from './scene.js';

const retry = { maxAttempts: 3 };
const paying = (rest = {}) => step('pay', { retry, output: { by: '${by}' }, ...rest });
const flowOf = (...steps) => ({ steps, output: { by: '${by}' } });

const execute = async ({ host, engine }) =>
  engine.execute((await host.flows.plan('main')).root.definition);

/** Books an entry and records it. `before` and `after` run in the transaction, around `recordIn`. */
const payment =
  (own, by, { before = () => {}, after = () => {} }: any = {}) =>
  (_input, call) =>
    own.transact(async (transaction) => {
      await book(transaction, by);
      await before(call);
      const output = await call.recordIn(transaction, { by });
      await after(call);
      return output;
    });

/** Ends the first worker's lease, again and again: a renewal may have been under way as it froze. */
async function takeOver(own, twin) {
  const expire = `update bareflow_runs set lease_expires_at = 0 where id = 'r' and epoch = 1 returning 1`;
  await until(async () => (await own.query(expire)).length === 0);
  return twin;
}

withEveryDriver((emptyDatabase, driver) => {
  async function setUp(flow, options = {}) {
    const own = await emptyDatabase();
    return { own, ...scene(flow, { backend: own.backend, ...options }) };
  }

  it('calls again after a rollback, and not after a commit, whatever the operation then does', async () => {
    const { own, open, made } = await setUp(flowOf(paying()));
    const pay = (input, call) =>
      call.attempt === 1
        ? payment(own, 'first', { after: breakDown })(input, call)
        : payment(own, 'second')(input, call).then(refuse);
    const app = await open({ ops: { pay } });
    await app.start();
    expect(await app.end()).toMatchObject({ status: 'completed', output: { by: 'second' } });
    expect([made(), await own.entries()]).toEqual([['pay', 'pay'], ['second']]);
  });

  it.each([
    ['commits', () => {}, 1],
    ['rolls back', breakDown, 2],
  ])('waits at a timeout for a transaction that then %s', async (_end, finish, by) => {
    const { own, open, clock, made } = await setUp(flowOf(paying({ timeout: '5s' })));
    const [recorded, asked] = [gate(), gate()];
    const after = ({ attempt }) =>
      attempt === 1 ? (recorded.open(), asked.wait().then(finish)) : undefined;
    const pay = (input, call) => payment(own, call.attempt, { after })(input, call);
    const app = await open({ ops: { pay } });
    const close = jest.spyOn(app.store.calls, 'close');
    await app.start();
    await recorded.wait();
    await clock.advance(5000);
    await until(async () => {
      if (driver === 'sqlite') return close.mock.calls.length > 0;
      const waiting = `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
      return (await own.query(waiting)).length > 0;
    });
    asked.open();
    expect((await app.end()).output).toEqual({ by });
    expect([made().length, await own.entries()]).toEqual([by, [`${by}`]]);
  });

  it('uses the output that a worker committed just before it died, also to undo the call', async () => {
    const undo = undoneBy('refund', { input: { by: '${by}' } });
    const { own, open, calls } = await setUp([paying(undo), step('ship')]);
    const committed = gate();
    const pay = (input, call) => payment(own, 'dead')(input, call).then(committed.open).then(hang);
    const dead = await open({ ops: { pay } });
    await dead.start();
    await committed.wait();
    dead.freeze();
    await dead.runs.cancel('r');
    const twin = await takeOver(own, await open());
    expect((await twin.end()).status).toBe('cancelled');
    expect(calls.map(({ operation, input }) => [operation, input])).toEqual([
      ['pay', {}],
      ['refund', { by: 'dead' }],
    ]);
  });

  it('refuses a frozen worker once its twin has the run, even before the twin has recorded', async () => {
    const { own, open, called, made } = await setUp(flowOf(paying()));
    const [thawed, refused, begun] = [gate(), gate(), gate()];
    const wait = () => (begun.open(), thawed.wait());
    // On PostgreSQL it freezes inside its transaction, whose snapshot may then be out of date.
    const late = async (input, call) => {
      if (driver === 'sqlite') await wait();
      return payment(own, 'frozen', { before: wait })(input, call).then(refused.open, refused.open);
    };
    const frozen = await open({ ops: { pay: late } });
    await frozen.start();
    await Promise.all([called('pay'), begun.wait()]);
    frozen.freeze();
    const pay = (input, call) => refused.wait().then(() => payment(own, 'twin')(input, call));
    const twin = await takeOver(own, await open({ ops: { pay } }));
    await until(() => made().length === 2);
    thawed.open();
    const code = driver.includes('repeatable') ? 'STORE_UNAVAILABLE' : 'ATTEMPT_OVER';
    expect(await refused.wait()).toMatchObject({ code });
    expect((await twin.end()).output).toEqual({ by: 'twin' });
    expect(await own.entries()).toEqual(['twin']);
  });

  it('undoes a call once, although the compensation fails after its commit', async () => {
    const { own, open, made } = await setUp([paying(undoneBy('refund', { retry })), step('ship')]);
    const refund = (input, call) => payment(own, 'refund')(input, call).then(breakDown);
    const app = await open({ ops: { pay: payment(own, 'pay'), ship: refuse, refund } });
    await app.start();
    expect(await app.end()).toMatchObject({ status: 'failed', compensationErrors: [] });
    expect(made()).toEqual(['pay', 'ship', 'refund']);
    expect(await own.entries()).toEqual(['pay', 'refund']);
  });

  if (driver === 'sqlite') return;

  it.each([
    ['commits', () => {}, 'frozen'],
    ['rolls back', breakDown, 'twin'],
  ])('has the twin wait for a worker that froze after recording, and %s', async (_, end, by) => {
    const { own, open } = await setUp(flowOf(paying()));
    const [recorded, thawed] = [gate(), gate()];
    const after = () => (recorded.open(), thawed.wait().then(end));
    const frozen = await open({ ops: { pay: payment(own, 'frozen', { after }) } });
    await frozen.start();
    await recorded.wait();
    frozen.freeze();
    const pay = (input, call) => payment(own, call.runId === 'r' ? 'twin' : 'other')(input, call);
    const twin = await takeOver(own, await open({ ops: { pay } }));
    await until(() => twin.eventsOf('FlowResumed').length > 0);
    // Other runs are not held up meanwhile.
    await twin.start({}, { runId: 'other' });
    await twin.end('other');
    thawed.open();
    expect((await twin.end()).output).toEqual({ by });
    expect((await own.entries()).sort()).toEqual([by, 'other'].sort());
  });

  if (driver !== 'pg') return;

  it('does not call again when the answer to the commit is lost', async () => {
    const { own, open, made } = await setUp(flowOf(paying()));
    const proxy = await startProxy(own.url, (request) => request.includes('commit\0'));
    const pool = new pg.Pool({ connectionString: proxy.url }).on('error', () => {});
    const lost = jest.fn((error) => Promise.reject(error));
    const transact = (work) => pgTransaction(pool, work).catch(lost);
    const app = await open({ ops: { pay: payment({ transact }, 'once') } });
    await app.start();
    const { output } = await app.end();
    await Promise.all([pool.end(), proxy.stop()]);
    expect(lost).toHaveBeenCalledTimes(1);
    expect([output, made(), await own.entries()]).toEqual([{ by: 'once' }, ['pay'], ['once']]);
  });

  it('refuses an attempt that has timed out, and a second output', async () => {
    const { own, open, clock, called } = await setUp(flowOf(paying({ timeout: '5s' })));
    const [second, refusals] = [gate(), []];
    const refused = (error) => void refusals.push(error.code);
    async function pay(input, call) {
      if (call.attempt === 1) {
        return payment(own, 'late', { before: second.wait })(input, call).catch(refused);
      }
      await payment(own, 'kept')(input, call).then(second.open);
      await payment(own, 'again')(input, call).catch(refused);
      return { by: 'returned' };
    }
    const app = await open({ ops: { pay } });
    await app.start();
    await called('pay');
    await clock.advance(5000);
    expect((await app.end()).output).toEqual({ by: 'kept' });
    await until(() => refusals.length === 2);
    expect([refusals, await own.entries()]).toEqual([['ATTEMPT_OVER', 'ATTEMPT_OVER'], ['kept']]);
  });

  it('undoes a call that commits after a cancellation and its grace', async () => {
    const engine = { cancelGraceMillis: 1000 };
    const { own, open, clock, made } = await setUp([paying(undoneBy('refund'))], { engine });
    const [recorded, aborted, late] = [gate(), gate(), gate()];
    const after = ({ signal }) => {
      signal.addEventListener('abort', aborted.open);
      return (recorded.open(), late.wait());
    };
    const app = await open({ ops: { pay: payment(own, 'late', { after }) } });
    const close = jest.spyOn(app.store.calls, 'close');
    await app.start();
    await recorded.wait();
    await app.runs.cancel('r');
    await aborted.wait();
    await until(async () => (await clock.advance(1000), close.mock.calls.length > 0));
    late.open();
    expect((await app.end()).status).toBe('cancelled');
    expect([made(), await own.entries()]).toEqual([['pay', 'refund'], ['late']]);
  });

  it('never calls again for an output that the flow cannot use, not even at a retry', async () => {
    const { own, open, made } = await setUp([paying({ output: { by: '${by}' } })]);
    const pay = (_input, call) => own.transact((each) => call.recordIn(each, { by: () => {} }));
    const app = await open({ ops: { pay } });
    await app.start();
    expect((await app.end()).error.code).toBe('NOT_DATA');
    await expect(app.runs.retry('r')).rejects.toMatchObject({ code: 'NOT_RETRYABLE' });
    expect(made()).toEqual(['pay']);
  });

  it('records each item and each generation apart', async () => {
    const { own, open } = await setUp([
      { name: 'each', forEach: { items: '${items}', steps: [paying()] } },
      { name: 'again', when: '${more}', continueAs: { input: { items: [1], more: false } } },
    ]);
    const app = await open({ ops: { pay: payment(own, 'item') } });
    await app.start({ items: [1, 2], more: true });
    expect((await app.end()).status).toBe('completed');
    expect(await own.entries()).toHaveLength(3);
  });

  describe('under an output schema', () => {
    const output = z.object({ by: z.string().transform((by) => by.toUpperCase()) });
    async function run(given) {
      const { own, open } = await setUp(flowOf(paying()));
      const pay = withContract('m.pay', { output }, (_input, { recordIn }: any) =>
        own.transact(async (transaction) => {
          await book(transaction, 'paid');
          expect(await recordIn(transaction, given)).toBe(given);
          return given;
        }),
      );
      const app = await open({ ops: { pay } });
      await app.start();
      return { ...(await app.end()), entries: await own.entries() };
    }

    it('records what the schema gives', async () => {
      const { trace } = await run({ by: 'ada', card: '4242' });
      expect(trace.entries[0].rawOutput).toEqual({ by: 'ADA' });
    });

    it('refuses a wrong output while it can still be rolled back', async () => {
      const { error, entries } = await run({ by: 7 });
      expect(error.code).toBe('INVALID_STEP_OUTPUT');
      expect(error.message).toContain('gave call.recordIn() what its output schema refuses: by:');
      expect(entries).toEqual([]);
    });
  });

  it.each([
    [7, 'call.recordIn() was given a number. An output is an object'],
    [[1], 'call.recordIn() was given a list'],
    [{ text: 'x'.repeat(9000) }, 'the value for call.recordIn() is too large to store'],
  ])('refuses an output that no step could use (%#)', async (given, message) => {
    const { own, open } = await setUp([step('pay')], { maxValueBytes: 8192 });
    const pay = (_input, call) =>
      own.transact((each) => book(each, 'paid').then(() => call.recordIn(each, given)));
    const app = await open({ ops: { pay } });
    await app.start();
    expect((await app.end()).error.message).toContain(message);
    expect(await own.entries()).toEqual([]);
  });

  it('encrypts outputs and progress, keeps their types, and deletes them with the run', async () => {
    const encryption = { keys: [{ id: 'k', key: randomBytes(32).toString('base64') }] };
    const { own, open, clock } = await setUp(flowOf(paying()), {
      encryption,
      retentionMillis: DAY,
    });
    const by = { name: 'a secret', at: new Date(5), cents: 7n, tags: new Set(['a']) };
    async function pay(_input, call) {
      await call.progress(by);
      return own.transact((transaction) => call.recordIn(transaction, { by }));
    }
    const app = await open({ ops: { pay } });
    await app.start();
    expect((await app.end()).output).toEqual({ by });
    const rows = () => own.query('select body from bareflow_calls');
    expect(await rows()).toEqual(Array(2).fill({ body: expect.not.stringContaining('secret') }));
    await app.host.close();
    await clock.advance(2 * DAY);
    await open();
    await until(async () => (await rows()).length === 0);
  });
});

describe('call.progress', () => {
  const upTo3 = (seen) => async (_input, call) => {
    await call.progress({ page: 0 });
    await call.progress({ page: call.attempt });
    seen.push(call.lastProgress?.page);
    if (call.attempt < 3) throw new SystemException('broke');
  };

  it.each(['start', 'execute'])(
    'under %s reaches later attempts of that step alone',
    async (how) => {
      const steps = [step('copy', { retry, ...undoneBy('erase', { retry }) }), step('ship')];
      const [copied, erased, shipped] = [[], [], []];
      const ship = (_input, call) => (shipped.push(call.lastProgress), refuse());
      const app = await scene(steps).open({
        ops: { copy: upTo3(copied), erase: upTo3(erased), ship },
      });
      if (how === 'start') await app.start().then(() => app.end());
      else await expect(execute(app)).rejects.toMatchObject({ code: 'NO' });
      expect([copied, erased, shipped]).toEqual([
        [undefined, 1, 2],
        [undefined, 1, 2],
        [undefined],
      ]);
    },
  );

  it('outlasts the failure and retry of the run', async () => {
    const seen = [];
    const app = await scene([step('copy')]).open({ ops: { copy: upTo3(seen) } });
    await app.start();
    while ((await app.end()).status === 'failed') await app.runs.retry('r');
    expect(seen).toEqual([undefined, 1, 2]);
  });

  it('refuses what is not data', async () => {
    const copy = (_input, call) => call.progress({ next: () => {} });
    const app = await scene([step('copy')]).open({ ops: { copy } });
    await app.start();
    expect((await app.end()).error.message).toContain('call.progress.next is a function');
  });

  withEveryDriver((emptyDatabase, driver) => {
    if (!['sqlite', 'pg'].includes(driver)) return;
    it('reaches the worker that takes over, and is then refused to the first', async () => {
      const own = await emptyDatabase();
      const { open, calls } = scene([step('copy')], { backend: own.backend });
      const saved = gate();
      const copy = (_input, call) => call.progress(41).then(saved.open).then(hang);
      const frozen = await open({ ops: { copy } });
      await frozen.start();
      await saved.wait();
      frozen.freeze();
      await (await takeOver(own, await open())).end();
      expect(calls.map(({ lastProgress }) => lastProgress)).toEqual([undefined, 41]);
      await expect(calls[0].progress(42)).rejects.toMatchObject({ code: 'ATTEMPT_OVER' });
    });
  });
});

it('only gives the output back under execute', async () => {
  const query = jest.fn();
  const pay = (_input, call) => call.recordIn({ query }, { by: 'me' });
  const app = await scene(flowOf(paying())).open({ ops: { pay } });
  expect((await execute(app)).output).toEqual({ by: 'me' });
  expect(query).not.toHaveBeenCalled();
});
