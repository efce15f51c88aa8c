import { describe, expect, it, jest } from '@jest/globals';
import { StallDetector } from '../../libs/durable/src/worker/stall-detector.js';
import { meteredSqlite, QUIET } from './metered.js';
import { DAY, gate, hang, scene, step, undoneBy, until, waitFor } from './scene.js';

const range = (count) => [...Array(count).keys()];
const flow = (name, ...steps) => ({ name, steps });
const POLLER = flow('poller', {
  name: 'rounds',
  repeat: {
    while: '${more}',
    maxIterations: 1000,
    steps: [step('poll'), { name: 'nap', sleep: { millis: 500 } }],
  },
});
const withSlots = (concurrency, steps, more = {}) =>
  scene(steps, { backend: meteredSqlite(), worker: { ...QUIET, concurrency }, ...more });
const freeSlots = ({ worker }) => worker.slots.unused;

describe('a run that polls', () => {
  it('keeps a slot that nobody needs, gives it to a queued run, and goes on in time', async () => {
    const { open, made, clock } = withSlots(3, [step('a')], { subFlows: [POLLER] });
    const { runs, start, end, eventsOf, host } = await open();
    const polled = (count) =>
      until(() => made().filter((name) => name === 'poll').length === count && host.worker.idle);
    for (const _ of range(3)) await runs.start('poller', { more: true });
    await polled(3);
    await clock.advance(500);
    await polled(6);
    expect(eventsOf('FlowSuspended')).toEqual([]);
    await start();
    expect((await end()).status).toBe('completed');
    await clock.advance(500);
    await polled(9);
  });

  it('takes turns with more pollers than there are slots', async () => {
    const { open, calls, clock } = withSlots(2, [step('a')], { subFlows: [POLLER] });
    const { runs, host } = await open();
    for (const runId of 'abcde') await runs.start('poller', { more: true }, { runId });
    for (const _ of range(3)) {
      await until(() => calls.length === 5 && host.worker.idle);
      expect(
        calls
          .splice(0)
          .map(({ runId }) => runId)
          .sort()
          .join(''),
      ).toBe('abcde');
      await clock.advance(500);
    }
  });
});

describe('a step that awaits runs.result', () => {
  const AWAITS = step('awaits', { input: { id: '${id}' } });
  const CHILD = flow('child', waitFor('go'));

  /** One slot, and a run `r` whose steps wait for runs of the flow `child`. */
  async function lending(steps, { ids = ['c'], ops, subFlows = [], heedsSignal = true } = {}) {
    const made = withSlots(1, steps, { subFlows: [CHILD, ...subFlows] });
    const awaits = ({ id }, { signal }) =>
      worker.runs.result(id, heedsSignal ? { signal } : {}).then(() => ({}));
    const worker = await made.open({ ops: { awaits, ...ops } });
    for (const runId of ids) await worker.runs.start('child', {}, { runId });
    for (const id of ids) await worker.reaches('waiting', id);
    await worker.start({ id: ids[0], ids });
    await until(() => worker.host.completions.waiters.size === ids.length);
    return { ...made, ...worker };
  }

  it('lends its slot, also to a run that does the same, and ends up with as many', async () => {
    let [working, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++working);
      await new Promise((resolve) => setImmediate(resolve));
      working--;
    };
    const descend = async ({ depth }) => {
      await work();
      if (depth === 0) return;
      await runs.result((await runs.start('main', { depth: depth - 1 })).runId);
      await work();
    };
    const { open, calls } = withSlots(2, [step('descend', { input: { depth: '${depth}' } })]);
    const { runs, start, end, host } = await open({ ops: { descend } });
    await Promise.all(range(5).map((id) => start({ depth: 3 }, { runId: `${id}` })));
    for (const id of range(5)) expect((await end(`${id}`)).status).toBe('completed');
    await until(() => host.worker.idle);
    expect([calls.length, most, freeSlots(host)]).toEqual([20, 2, 2]);
  });

  it('lends it once for many calls, and not while another call works', async () => {
    const busy = gate();
    const each = {
      name: 'each',
      forEach: {
        items: '${ids}',
        concurrency: 2,
        steps: [step('awaits', { input: { id: '${item}' } })],
      },
    };
    const { runs, end, host } = await lending([{ name: 'both', parallel: [each, step('busy')] }], {
      ids: ['c', 'd'],
      ops: { busy: busy.wait },
    });
    expect(freeSlots(host)).toBe(0);
    busy.open();
    await until(() => freeSlots(host) > 0);
    expect(freeSlots(host)).toBe(1);
    for (const id of 'cd') await runs.signal(id, 'go');
    expect([(await end()).status, freeSlots(host)]).toEqual(['completed', 1]);
  });

  it('waits for a slot before it goes on, ahead of queued runs', async () => {
    const busy = gate();
    const { runs, end, open, called, made, host } = await lending([AWAITS, step('after')], {
      subFlows: [flow('busy', step('busy'))],
      ops: { busy: busy.wait },
    });
    await runs.start('busy', {});
    await called('busy');
    const other = await open();
    await other.runs.signal('c', 'go');
    await other.end('c');
    await other.host.close();
    await until(() => host.worker.slots.returning.size === 1);
    const queued = await runs.start('busy', {});
    expect(made()).toEqual(['awaits', 'busy']);
    busy.open();
    await Promise.all([end(), end(queued.runId)]);
    expect(made()).toEqual(['awaits', 'busy', 'after', 'busy']);
  });

  it('gets its slot back from a run that only waits', async () => {
    const { runs, reaches, open, called } = await lending([AWAITS], { subFlows: [POLLER] });
    await runs.start('poller', { more: true });
    await called('poll');
    await (await open()).runs.signal('c', 'go');
    expect((await reaches('completed')).error).toBe(null);
  });

  it.each([
    ['is cancelled', 'cancelled', ({ runs }) => runs.cancel('r')],
    ['times out', 'failed', ({ clock }) => clock.advance(DAY)],
  ])('undoes its run when it %s while the slot is lent', async (_, status, interrupt) => {
    const busy = gate();
    const steps = [step('a', undoneBy('undoA')), { ...AWAITS, timeoutMillis: DAY }];
    const lender = await lending(steps, {
      subFlows: [flow('busy', step('busy'))],
      ops: { busy: busy.wait },
    });
    const { runs, end, called, made, host } = lender;
    const { runId } = await runs.start('busy', {});
    await called('busy');
    await interrupt(lender);
    expect((await end()).status).toBe(status);
    expect([made(), freeSlots(host)]).toEqual([['a', 'awaits', 'busy', 'undoA'], 0]);
    busy.open();
    await end(runId);
    expect([freeSlots(host), host.completions.waiters.size]).toEqual([1, 0]);
  });

  it('counts for nothing once its run has given it up', async () => {
    const { runs, end, clock, host } = await lending([{ ...AWAITS, timeoutMillis: DAY }], {
      heedsSignal: false,
    });
    await clock.advance(DAY);
    expect([(await end()).status, host.completions.waiters.size]).toEqual(['failed', 1]);
    await runs.signal('c', 'go');
    await end('c');
    await until(() => host.worker.idle);
    expect(freeSlots(host)).toBe(1);
  });
});

describe('a full worker', () => {
  it('says that it has stalled, and names its runs', async () => {
    const worker = { concurrency: 2, stallMillis: 40, pollMillis: 10 };
    const started = gate();
    const { open } = scene([step('a'), step('b')], { ops: { a: started.wait, b: hang } });
    const { start, errors } = await open({ worker });
    for (const runId of 'abc') await start({}, { runId });
    started.open();
    await until(() => errors.some(({ details }) => details.runIds.length === 2));
    expect(errors.at(-1)).toMatchObject({
      code: 'WORKER_STALLED',
      message:
        'This worker is full, and none of its runs has finished a step for 40 ms, so it starts no ' +
        'other run. Among them are ["a","b"]. Give steps that may hang a timeout, or raise ' +
        'worker.concurrency. If steps are meant to take this long, raise worker.stallMillis',
    });
  });

  it('says so once for each stall, and not while it has room or a run moves', () => {
    let now = 0;
    const clock = jest.spyOn(performance, 'now').mockImplementation(() => now);
    const detector = new StallDetector(30);
    const ACTIONS = { full: () => true, room: () => false, moved: () => !detector.onProgress() };
    const reports = (beats) =>
      beats.split(' ').flatMap((beat, index) => {
        now += 10;
        return detector.check(ACTIONS[beat](), 'abcdefg') ? [index] : [];
      });
    try {
      expect(reports('full full room full full moved full full moved')).toEqual([]);
      expect(reports('full full full full full moved full full full full')).toEqual([2, 8]);
    } finally {
      clock.mockRestore();
    }
  });
});
