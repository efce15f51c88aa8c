import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, jest } from '@jest/globals';
import { SystemException } from '../../libs/core/src/index.js';
import { breakDown, DAY, gate, hang, scene, step, undoneBy, until, waitFor } from './scene.js';

const away = () => new SystemException('The store is away', { code: 'STORE_UNAVAILABLE' });
/** Resolves when the worker has looked for due runs a few more times. */
async function polls({ store }, count = 5) {
  const due = jest.spyOn(store, 'due');
  await until(() => due.mock.calls.length >= count);
}

describe('a deploy', () => {
  it('leaves a run with the flow and sub-flows that it started with', async () => {
    const inner = (name) => [{ name: 'inner', steps: [step(name)] }];
    const { open, made } = scene([waitFor('go'), { name: 'sub', flow: 'inner' }]);
    await (await open({ worker: false, subFlows: inner('old') })).start();
    const next = await open({ main: [step('new')], subFlows: inner('new'), ops: { old() {} } });
    await next.runs.signal('r', 'go');
    await next.end();
    expect(made()).toEqual(['old']);
  });

  it('parks a run whose operation is gone, until a worker has it', async () => {
    const { open, made } = scene([step('a'), step('b')]);
    const lacking = await open({ ops: { b: null } });
    await lacking.start();
    expect((await lacking.reaches('parked')).reason).toMatch(/Step "b" needs the operation m\.b/);
    await lacking.host.close();
    expect((await (await open()).end()).trace.isAllSuccessful()).toBe(true);
    expect(made()).toEqual(['a', 'b']);
  });

  it('lets a parked run be cancelled', async () => {
    const { open, made } = scene([step('a', undoneBy('undoA')), step('b')]);
    const { start, reaches, runs, end } = await open({ ops: { b: null } });
    await start();
    await reaches('parked');
    await runs.cancel('r');
    expect((await end()).status).toBe('cancelled');
    expect(made()).toEqual(['a', 'undoA']);
  });

  it('does not forget a call in doubt whose operation is gone when the run is cancelled', async () => {
    const { open, made, called } = scene([step('charge', undoneBy('refund'))]);
    const first = await open({ ops: { charge: hang } });
    await first.start();
    await called('charge');
    await first.host.drain(0);
    await first.runs.cancel('r');
    const lacking = await open({ ops: { charge: null } });
    await until(async () => /parked|cancelled/.test((await first.runs.get('r')).status));
    await lacking.host.close();
    expect((await (await open()).end()).status).toBe('cancelled');
    expect(made()).toEqual(['charge', 'charge', 'refund']);
  });

  it('parks a run with a signal that it cannot read, and leaves it parked', async () => {
    const { open } = scene([waitFor('go')]);
    const encryption = { keys: [{ id: 'new', key: '1'.repeat(64) }] };
    const old = await open();
    await old.start();
    await old.reaches('waiting');
    await (await open({ worker: false, encryption })).runs.signal('r', 'go');
    expect((await old.reaches('parked')).reason).toMatch(/the key "new"/);
    await polls(old);
    expect(old.errors).toHaveLength(1);
    await old.host.close();
    expect((await (await open({ encryption })).end()).status).toBe('completed');
  });
});

describe('a call in doubt', () => {
  it('is aborted, records no failure and uses up no retry', async () => {
    const { open, calls } = scene([step('a', { retry: { maxAttempts: 2 } })]);
    let signal;
    const heed = (_, call) =>
      new Promise((_resolve, reject) => (signal = call.signal).addEventListener('abort', reject));
    const first = await open({ ops: { a: heed } });
    await first.start();
    await until(() => signal);
    await first.host.drain(0);
    expect(signal.aborted).toBe(true);
    expect((await first.store.journal('r')).items).toEqual([]);
    const next = await open({ ops: { a: (_, { attempt }) => (attempt < 2 ? breakDown() : {}) } });
    expect((await next.end()).status).toBe('completed');
    expect(calls.map(({ attempt }) => attempt)).toEqual([1, 1, 2]);
  });

  it('was never made if the run is cancelled before a worker takes it', async () => {
    const { open, made } = scene([step('a', undoneBy('undoA', { whenUnknown: true }))]);
    const api = await open({ worker: false });
    await api.start();
    await api.runs.cancel('r');
    expect((await (await open()).end()).status).toBe('cancelled');
    expect(made()).toEqual([]);
  });
});

describe('a store that fails for a while', () => {
  it.each(
    ['claim', 'journal', 'append', 'signals', 'release'].flatMap((name) => [
      [name, 'before'],
      [name, 'after'],
    ]),
  )('loses and repeats nothing when %s fails %s its work', async (name, when) => {
    const { open, made } = scene([step('a'), waitFor('go'), step('b')]);
    const api = await open({ worker: false });
    const { store, errors } = await open({ worker: { leaseMillis: 300 } });
    const real = store[name].bind(store);
    let failures = 0;
    store[name] = async (...args) => {
      if (failures === 2) return real(...args);
      failures++;
      if (when === 'after') await real(...args);
      throw away();
    };
    await api.start();
    await api.reaches('waiting');
    await api.runs.signal('r', 'go');
    expect((await api.end()).trace.entries).toHaveLength(3);
    expect(made()).toEqual(['a', 'b']);
    expect(errors[0].code).toBe('STORE_UNAVAILABLE');
  });

  it('still announces the end when the answer to that write is lost', async () => {
    const { store, start, end, eventsOf, events } = await scene([step('a')]).open();
    const real = store.release.bind(store);
    jest.spyOn(store, 'release').mockImplementationOnce(async (...args) => {
      await real(...args);
      throw away();
    });
    await start();
    await end();
    expect(eventsOf('FlowSuspended').length).toBe(0);
    expect(events.at(-1)).toMatchObject({ type: 'FlowEnd', status: 'completed' });
  });

  it('keeps a write whose answer was lost just before a cancellation', async () => {
    const { open, made } = scene([step('a', undoneBy('undoA')), step('b')]);
    const { store, start, end, runs } = await open();
    const real = store.append.bind(store);
    jest.spyOn(store, 'append').mockImplementationOnce(async (...args) => {
      await real(...args);
      await runs.cancel('r');
      throw away();
    });
    await start();
    expect((await end()).status).toBe('cancelled');
    expect(made()).toEqual(['a', 'undoA']);
    expect((await end()).status).toBe('cancelled');
  });
});

describe('a worker', () => {
  it('waits for the next poll when it can read a backlog but not claim it', async () => {
    const { open } = scene([step('a')]);
    const { host, store, errors } = await open({ worker: { pollMillis: 60_000 } });
    await until(() => host.worker.idle);
    const due = jest.spyOn(store, 'due').mockResolvedValue({ lanes: new Map([['new:main', 500]]) });
    const claim = jest.spyOn(store, 'claim').mockRejectedValue(away());
    host.worker.scheduler.start();
    await until(() => errors.length > 0 && host.worker.idle);
    expect([due.mock.calls.length, claim.mock.calls.length]).toEqual([1, 1]);
  });

  it('starts no step after a cancellation that it has not heard of yet', async () => {
    const { open, made, called } = scene([step('a'), step('b')]);
    const answer = gate();
    const { start, end } = await open({ worker: { pollMillis: 60_000 }, ops: { a: answer.wait } });
    await start();
    await called('a');
    await (await open({ worker: false })).runs.cancel('r');
    answer.open();
    expect((await end()).status).toBe('cancelled');
    expect(made()).toEqual(['a']);
  });

  it('keeps to its concurrency, and does not count runs that wait', async () => {
    let [now, most] = [0, 0];
    const a = async () => {
      most = Math.max(most, ++now);
      await until(() => most >= 2);
      now--;
    };
    const { open } = scene([step('a'), { name: 'nap', sleep: { millis: DAY } }]);
    const { start, reaches } = await open({ worker: { concurrency: 2 }, ops: { a } });
    const ids = 'abcdefgh'.split('');
    await Promise.all(ids.map((runId) => start({}, { runId })));
    for (const id of ids) await reaches('waiting', id);
    expect(most).toBe(2);
  });

  it('gives a step the attributes and what aroundRun restores, never the caller’s context', async () => {
    const [request, tenant] = [new AsyncLocalStorage(), new AsyncLocalStorage()];
    const seen = [];
    const look = (_, call) =>
      void seen.push([request.getStore(), tenant.getStore(), call.attributes.tenant]);
    const { start, reaches, runs, end } = await scene([step('a'), waitFor('go'), step('b')]).open({
      ops: { a: look, b: look },
      aroundRun: ({ attributes }, proceed) => tenant.run(attributes.tenant, proceed),
    });
    await request.run('starter', () => start({}, { attributes: { tenant: 'acme' } }));
    await reaches('waiting');
    await request.run('sender', () => runs.signal('r', 'go'));
    await end();
    expect(seen).toEqual(Array(2).fill([undefined, 'acme', 'acme']));
  });

  it('tries a run again later when aroundRun throws', async () => {
    const { open, clock, made } = scene([step('a')]);
    const aroundRun = jest.fn((_, proceed) => proceed()).mockRejectedValueOnce(new Error('no'));
    const { start, reaches, end, errors } = await open({ aroundRun });
    await start();
    await reaches('queued');
    expect([errors[0].code, made()]).toEqual(['AROUND_RUN_FAILED', []]);
    await clock.advance(5000);
    expect((await end()).status).toBe('completed');
  });

  it('announces each suspension and resume, and no recorded step again', async () => {
    const { open } = scene([step('a'), waitFor('go'), step('b')]);
    const first = await open();
    await first.start();
    await first.reaches('waiting');
    await first.host.close();
    const next = await open();
    await next.runs.signal('r', 'go');
    await next.reaches('completed');
    await next.end();
    const events = [...first.events, ...next.events];
    const outline = events.filter(({ type }) => /^(Flow|Step)/.test(type));
    expect(outline.map(({ type, path }) => (path ? `${type} ${path}` : type)).join()).toBe(
      'FlowStart,StepStart a,StepEnd a,StepStart go,FlowSuspended,' +
        'FlowResumed,StepEnd go,StepStart b,StepEnd b,FlowEnd',
    );
    expect(events.map(({ sequence }) => sequence)).toEqual(events.map((_, index) => index + 1));
  });
});
