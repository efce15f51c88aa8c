import { expect, it } from '@jest/globals';
import { breakDown, DAY, gate, hang, onEveryBackend, scene, step } from './scene.js';
import { hangUntilAborted, undoneBy, until, waitFor } from './scene.js';

const ORDER = [step('reserve'), step('charge', { output: { by: '${by}' } }), step('ship')];
const SHORT_LEASE = { leaseMillis: 300 };

onEveryBackend((backend) => {
  const set = async (flow, options?) => scene(flow, { backend: await backend(), ...options });

  it('has the run on disk after start, and each outcome before the next step', async () => {
    const { open } = await set(ORDER);
    const api = await open({ worker: false });
    await api.start();
    expect(await api.runs.get('r')).toMatchObject({ status: 'queued', startedAt: null });
    const lengths = [];
    const look = async () => void lengths.push((await api.store.journal('r')).items.length);
    await open({ ops: { reserve: look, charge: look, ship: look } });
    expect((await api.end()).status).toBe('completed');
    expect(lengths).toEqual([0, 1, 2]);
  });

  it('makes one run of many starts with one id, and refuses another flow or input', async () => {
    const { open, made } = await set(ORDER, { subFlows: [{ name: 'other', steps: ORDER }] });
    const [one, two] = [await open(), await open()];
    const starts = [one, two, one, two].map(({ start }) => start({ a: 1, b: 2n }));
    const started = await Promise.all(starts);
    expect(started.map(({ runId }) => runId)).toEqual(Array(4).fill('r'));
    expect(started.filter(({ created }) => created)).toHaveLength(1);
    await one.end();
    await two.start({ b: 2n, a: 1 });
    const conflict = { code: 'RUN_CONFLICT' };
    await expect(one.start({ a: 1, b: 2 })).rejects.toMatchObject(conflict);
    const other = one.runs.start('other', { a: 1, b: 2n }, { runId: 'r' });
    await expect(other).rejects.toMatchObject(conflict);
    expect(made()).toEqual(['reserve', 'charge', 'ship']);
  });

  it('repeats a call in doubt under its key, and fences the worker that wakes up', async () => {
    const { open, made, called, calls } = await set(ORDER);
    const answer = gate();
    const frozen = await open({ worker: SHORT_LEASE, ops: { charge: answer.wait } });
    await frozen.start();
    await called('charge');
    const thaw = frozen.freeze();
    const next = await open({ ops: { charge: () => ({ by: 'next' }), ship: hang } });
    await called('ship');
    const journal = (await next.store.journal('r')).items;

    answer.open({ by: 'frozen' });
    thaw();
    await until(() => frozen.eventsOf('FlowSuspended').length > 0);
    expect(frozen.eventsOf('FlowSuspended')).toMatchObject([{ reason: 'leaseLost' }]);
    expect((await next.store.journal('r')).items).toEqual(journal);
    expect(made()).toEqual(['reserve', 'charge', 'charge', 'ship']);
    expect(calls[2]).toMatchObject({ attempt: 1, idempotencyKey: calls[1].idempotencyKey });

    await next.host.close();
    const { context, trace } = await (await open()).end();
    expect(context).toEqual({ by: 'next' });
    expect(trace.entries.map(({ error }) => error)).toEqual([null, null, null]);
  });

  it('drains at shutdown: records the call under way, and starts no other', async () => {
    const { open, made, called } = await set(ORDER);
    const answer = gate();
    const first = await open({ ops: { charge: answer.wait } });
    await first.start();
    await called('charge');
    const drained = first.host.drain(20_000);
    answer.open({ by: 'first' });
    await drained;
    expect(made()).toEqual(['reserve', 'charge']);
    expect(await first.runs.get('r')).toMatchObject({ status: 'queued', error: null });
    expect(first.eventsOf('FlowSuspended')).toMatchObject([{ reason: 'shutdown' }]);
    expect((await (await open()).end()).context).toEqual({ by: 'first' });
    expect(made()).toEqual(['reserve', 'charge', 'ship']);
  });

  it('undoes a call that was in doubt before the run was cancelled', async () => {
    const refund = undoneBy('refund', { input: { id: '${id}' } });
    const { open, made, called, calls } = await set([step('charge', refund), step('ship')]);
    const first = await open({ ops: { charge: hang } });
    await first.start();
    await called('charge');
    await first.host.drain(0);
    await first.runs.cancel('r');
    const next = await open({ ops: { charge: () => ({ id: 7 }) } });
    expect((await next.end()).status).toBe('cancelled');
    expect(made()).toEqual(['charge', 'charge', 'refund']);
    expect(calls[2]).toMatchObject({ input: { id: 7 }, undoes: calls[0].idempotencyKey });
  });

  it('cancels a running call from a host that has no worker', async () => {
    const { open, made, called } = await set([
      step('reserve', undoneBy('free')),
      ...ORDER.slice(1),
    ]);
    const api = await open({ worker: false });
    await open({ ops: { charge: hangUntilAborted } });
    await api.start();
    await called('charge');
    await api.runs.cancel('r');
    await expect(api.runs.result('r')).rejects.toMatchObject({ name: 'FlowCancelledException' });
    expect(made()).toEqual(['reserve', 'charge', 'free']);
    await api.runs.cancel('r');
  });

  it('sleeps, delays a retry and waits for a signal across a restart, with no worker', async () => {
    const retry = { maxAttempts: 2, delayMillis: 2 * DAY };
    const { open, clock, made } = await set([
      {
        name: 'all',
        parallel: [
          { name: 'nap', sleep: { millis: DAY } },
          step('poll', { retry }),
          waitFor('go', { output: { n: '${n}' } }),
        ],
      },
    ]);
    const first = await open({ ops: { poll: breakDown } });
    await first.start();
    expect((await first.reaches('waiting')).waitingFor).toEqual([
      { path: 'all/nap', until: clock.now() + DAY },
      { path: 'all/go', signal: 'go' },
      { path: 'all/poll', until: clock.now() + 2 * DAY },
    ]);
    await first.host.close();
    await clock.advance(DAY);
    const next = await open();
    await until(async () => (await next.runs.get('r')).waitingFor.length === 2);
    await next.runs.signal('r', 'go', { n: 1 });
    await until(async () => (await next.runs.get('r')).waitingFor.length === 1);
    expect(made()).toEqual(['poll']);
    await clock.advance(DAY);
    expect((await next.end()).context).toEqual({ n: 1 });
  });

  it('loses no signal that races with a run leaving its worker', async () => {
    const steps = [{ name: 'go', waitFor: { signal: 'go' }, output: { n: '${n}' } }];
    const forEach = { items: [0, 1, 2, 3], steps, collect: { all: '${n}' } };
    const { open } = await set([{ name: 'each', forEach }]);
    const hosts = [await open(), await open(), await open({ worker: false })];
    const race = async (_, index) => {
      const runId = `r${index}`;
      await hosts[index % 3].start({}, { runId });
      for (const n of [0, 1, 2, 3]) {
        const send = ({ runs }) => runs.signal(runId, 'go', { n }, { id: `${n}` });
        await Promise.all([send(hosts[n % 3]), send(hosts[2])]);
      }
      return (await hosts[0].end(runId)).context.all;
    };
    expect(await Promise.all(Array.from({ length: 12 }, race))).toEqual(
      Array(12).fill([0, 1, 2, 3]),
    );
  });

  it('retries a failed run from where it stopped, once however many ask', async () => {
    const flow = [ORDER[0], step('charge', { retry: { maxAttempts: 2 } }), ORDER[2]];
    const charge = (_, { attempt }) => (attempt < 4 ? breakDown() : {});
    const { open, made } = await set(flow, { ops: { charge } });
    const { start, end, runs } = await open();
    await start();
    expect((await end()).status).toBe('failed');
    const asked = await Promise.allSettled([runs.retry('r'), runs.retry('r')]);
    expect(asked.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    const { status, trace } = await end();
    expect(status).toBe('completed');
    expect(made()).toEqual(['reserve', 'charge', 'charge', 'charge', 'charge', 'ship']);
    expect(trace.entries.map(({ attempt }) => attempt)).toEqual([1, 1, 2, 3, 4, 1]);
  });
});
