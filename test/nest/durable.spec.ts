import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync, mkdirSync } from 'node:fs';
import { expect, jest, test } from '@jest/globals';
import { Controller, Inject, Logger, Module, Param, Post, Scope, UseFilters } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { firstValueFrom } from 'rxjs';
import request from 'supertest';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { backgroundErrorLogger } from '../../src/durable/log-errors.js';
import {
  BareFlowModule,
  BusinessException,
  FlowExceptionFilter,
  FlowExecutor,
} from '../../src/index.js';
import { Operation, RunFlow, StepModule } from '../../src/index.js';
import { tempFile } from '../support/durable.js';
import { boot, collect, failureOf, flow, gate, start } from './support.js';

const WAIT = { name: 'wait', waitFor: { signal: 'go' } };
const waits = { name: 'waits', steps: [WAIT] };
const durable = (options = {}) =>
  DurableFlowsModule.forRoot({ store: sqliteStore({ file: tempFile() }), ...options });

/** The module `work`, whose one operation is `act`. */
function work(act) {
  @StepModule('work')
  class Work {
    @Operation()
    async act(_input, call) {
      return { value: await act(call) };
    }
  }
  return Work;
}

async function bootDurable(options, durableOptions = {}, metadata = {}, platform?) {
  const booted = await boot(options, { ...metadata, imports: [durable(durableOptions)] }, platform);
  const runs = booted.app.get(FlowRuns);
  const finish = async (name) => (await runs.result((await runs.start(name)).runId)).output;
  return { ...booted, runs, finish };
}

/** A real store that notes when it is opened and closed. */
function watchedStore(notes) {
  const real = sqliteStore({ file: tempFile() });
  const create = () => {
    const store = real.createRunStore();
    for (const method of ['open', 'close']) {
      const inner = store[method].bind(store);
      store[method] = () => (notes.push(method), inner());
    }
    return store;
  };
  return { ...real, createRunStore: create };
}

test('a run can be started in onModuleInit, and its steps wait for every onModuleInit', async () => {
  let initialised = false;
  class Starter {
    constructor(@Inject(FlowRuns) private runs) {}
    async onModuleInit() {
      await this.runs.start('one', {}, { runId: 'early' });
      await this.runs.list();
      initialised = true;
    }
  }
  const providers = [Starter, work(() => initialised)];
  const { runs } = await bootDurable({ flows: [flow('one', 'work.act')] }, {}, { providers });
  expect((await runs.result('early')).output).toEqual({ s0: true });
});

test('forRootAsync takes a factory or a class, on either side of BareFlowModule', async () => {
  const file = tempFile();
  @Module({ providers: [{ provide: 'FILE', useValue: file }], exports: ['FILE'] })
  class Config {}
  class Factory {
    createDurableOptions = () => ({ store: sqliteStore({ file }) });
  }
  const useFactory = async (file) => ({ store: sqliteStore({ file }) });
  for (const options of [
    { imports: [Config], inject: ['FILE'], useFactory },
    { useClass: Factory },
  ]) {
    const imports = [
      DurableFlowsModule.forRootAsync(options),
      BareFlowModule.forRoot({ flows: [waits] }),
    ];
    const { app, close } = await start(Test.createTestingModule({ imports }));
    await app.get(FlowRuns).start('waits', {}, { runId: 'same' });
    expect((await app.get(FlowRuns).list()).runs).toHaveLength(1);
    await close();
  }
  expect(existsSync(file)).toBe(true);
  expect(() => DurableFlowsModule.forRootAsync({})).toThrow('needs exactly one of');
});

test.each([
  ['needs BareFlowModule.forRoot()', () => [durable()], false],
  ['is imported 2 times', () => [durable(), durable()], true],
  ['takes options such as', () => [DurableFlowsModule.forRoot(undefined)], true],
  ['must come from sqliteStore()', () => [durable({ store: 'runs.db' })], true],
  ['aroundRun must be a function', () => [durable({ aroundRun: true })], true],
])('the boot says "%s"', async (message, modules, withRoot) => {
  const imports = [...modules(), ...(withRoot ? [BareFlowModule.forRoot({ flows: [] })] : [])];
  await expect(start(Test.createTestingModule({ imports }))).rejects.toThrow(message);
});

test('a store that cannot be opened stops the boot', async () => {
  const file = tempFile();
  mkdirSync(file);
  const error = await failureOf(bootDurable({ flows: [] }, { store: sqliteStore({ file }) }));
  expect(error.code).toBe('STORE_UNAVAILABLE');
});

test.each(['first', 'last'])(
  'a late check that fails closes the store, imported %s',
  async (place) => {
    const notes = [];
    const flows = { names: () => ['bad'], resolve: () => flow('bad', 'no.such') };
    const imports = [durable({ store: watchedStore(notes) }), BareFlowModule.forRoot({ flows })];
    if (place === 'last') imports.reverse();
    await expect(start(Test.createTestingModule({ imports }))).rejects.toThrow('"no"');
    expect(notes).toEqual(['open', 'close']);
  },
);

test("after the app's own hook fails the boot, close() releases the store", async () => {
  const notes = [];
  class Broken {
    onApplicationBootstrap = () => Promise.reject(new Error('Broken'));
  }
  const imports = [BareFlowModule.forRoot({ flows: [] }), durable({ store: watchedStore(notes) })];
  const module = await Test.createTestingModule({ imports, providers: [Broken] }).compile();
  const app = module.createNestApplication();
  await expect(app.init()).rejects.toThrow('Broken');
  await app.close();
  expect(notes).toEqual(['open', 'close']);
});

test('at shutdown a step can still call execute, and the hand-back is seen', async () => {
  const [entered, release, notes, file] = [gate(), gate(), [], tempFile()];
  const flows = [flow('outer', 'work.act', 'work.act'), flow('inner', 'work.act')];
  const act = async ({ flowName, stepName }) => {
    notes.push(`${flowName}.${stepName}`);
    if (flowName === 'inner' || stepName === 's1') return 'done';
    entered.open();
    await release.opened;
    return (await first.app.get(FlowExecutor).execute('inner')).status;
  };
  const first = await bootDurable(
    { flows },
    { store: sqliteStore({ file }) },
    { providers: [work(act)] },
  );
  const seen = collect(first.events.ofType('FlowSuspended'));
  await first.runs.start('outer', {}, { runId: 'run' });
  await entered.opened;
  const closing = first.close();
  await new Promise(setImmediate);
  release.open();
  await closing;
  expect(seen).toMatchObject({ complete: true, values: [{ reason: 'shutdown' }] });
  expect(notes).toEqual(['outer.s0', 'inner.s0']);
  await expect(first.runs.get('run')).rejects.toMatchObject({ code: 'SHUT_DOWN' });

  const second = await bootDurable(
    { flows },
    { store: sqliteStore({ file }) },
    { providers: [work(act)] },
  );
  expect((await second.runs.result('run')).output).toEqual({ s0: 'completed', s1: 'done' });
  expect(notes).toEqual(['outer.s0', 'inner.s0', 'outer.s1']);
});

test("a step whose execute outlasts the grace is handed back, not failed, and the app's hooks can start runs", async () => {
  const [entered, file] = [gate(), tempFile()];
  const flows = [
    flow('outer', 'work.act'),
    { name: 'inner', steps: [{ name: 'nap', sleep: { millis: 1e6 } }] },
  ];
  class Late {
    constructor(@Inject(FlowRuns) private runs) {}
    onModuleDestroy = () => this.runs.start('outer', {}, { runId: 'late' });
  }
  const act = () => (entered.open(), first.run('inner'));
  const store = () => ({ store: sqliteStore({ file }) });
  const first = await bootDurable({ flows, shutdownGraceMillis: 20 }, store(), {
    providers: [work(act), Late],
  });
  await first.runs.start('outer', {}, { runId: 'run' });
  await entered.opened;
  await first.close();

  const { runs } = await bootDurable({ flows }, store(), {
    providers: [work((call) => call.attempt)],
  });
  for (const runId of ['run', 'late']) expect((await runs.result(runId)).output).toEqual({ s0: 1 });
});

test('each run has a fresh DI context, without a request', async () => {
  let made = 0;
  @StepModule('scoped')
  class Scoped {
    id = ++made;
    constructor(@Inject(REQUEST) private request) {}
    @Operation()
    who() {
      return { value: [this.id, this.request ?? null] };
    }
  }
  const providers = [{ provide: Scoped, useClass: Scoped, scope: Scope.REQUEST }];
  const { finish } = await bootDurable(
    { flows: [flow('two', 'scoped.who', 'scoped.who')] },
    {},
    { providers },
  );
  expect(await finish('two')).toEqual({ s0: [1, null], s1: [1, null] });
  expect(await finish('two')).toEqual({ s0: [2, null], s1: [2, null] });
});

test.each([
  ['no step sees the async context of start, signal or cancel', false],
  ['aroundRun restores the tenant for every step', true],
])('%s', async (_title, restores) => {
  const tenants = new AsyncLocalStorage();
  const seen = [];
  const call = { module: 'work', operation: 'act' };
  const steps = [
    { name: 'before', ...call, compensate: call },
    WAIT,
    { name: 'after', ...call },
    { ...WAIT, name: 'again' },
  ];
  const aroundRun = ({ attributes }, proceed) => tenants.run(attributes.tenant, proceed);
  const { runs, events } = await bootDurable(
    { flows: [{ name: 'long', steps }] },
    restores ? { aroundRun } : {},
    {
      providers: [work(() => seen.push(tenants.getStore()))],
    },
  );
  const as = async (caller, until, act) => {
    const reached = firstValueFrom(events.ofType(until));
    await tenants.run(caller, act);
    await reached;
  };
  const attributes = { tenant: 'north' };
  await as('starter', 'FlowSuspended', () => runs.start('long', {}, { runId: 'run', attributes }));
  await as('sender', 'FlowSuspended', () => runs.signal('run', 'go'));
  await as('canceller', 'FlowEnd', () => runs.cancel('run'));
  expect(seen).toEqual(Array(3).fill(restores ? 'north' : undefined));
});

test('a run is parked where its operation is gone, but not under an invoker of the app', async () => {
  const file = tempFile();
  const store = () => sqliteStore({ file });
  const api = await bootDurable(
    { flows: [flow('one', 'work.act')] },
    { store: store(), worker: false },
    { providers: [work(() => 1)] },
  );
  const without = await bootDurable({ flows: [] }, { store: store(), worker: { pollMillis: 10 } });
  const parked = firstValueFrom(without.events.ofType('FlowSuspended'));
  const { runId } = await api.runs.start('one');
  expect((await parked).reason).toBe('parked');
  await without.close();

  const invoker = { invoke: () => ({ value: 'own' }) };
  const own = await bootDurable({ flows: [], invoker }, { store: store() });
  await own.runs.retry(runId);
  expect((await own.runs.result(runId)).output).toEqual({ s0: 'own' });
});

test('the filter answers refusals with 404 and 409, and shutdown ends a request that awaits a result', async () => {
  const awaiting = gate();
  @Controller()
  @UseFilters(FlowExceptionFilter)
  class Routes {
    constructor(@Inject(FlowRuns) private runs) {}
    @Post(':method/:id')
    act(@Param('method') method, @Param('id') id) {
      if (method === 'result') awaiting.open();
      return method === 'start'
        ? this.runs.start('waits', {}, { runId: id })
        : this.runs[method](id);
    }
  }
  const refuses = () => {
    throw new BusinessException('No such run', { code: 'RUN_NOT_FOUND' });
  };
  const flows = [
    waits,
    flow('fails', 'work.act'),
    { name: 'ends', steps: [{ name: 'nap', sleep: { millis: 0 } }] },
  ];
  const { app, runs, close } = await bootDurable(
    { flows },
    {},
    { controllers: [Routes], providers: [work(refuses)] },
    'express',
  );
  const post = async (path) => {
    const { status, body } = await request(app.getHttpServer()).post(path);
    return [status, body.code];
  };
  for (const name of ['ends', 'fails', 'waits']) await runs.start(name, {}, { runId: name });
  await runs.result('ends');

  const waiting = post('/result/waits');
  await awaiting.opened;
  expect(await post('/cancel/none')).toEqual([404, 'RUN_NOT_FOUND']);
  expect(await post('/start/ends')).toEqual([409, 'RUN_CONFLICT']);
  expect(await post('/cancel/ends')).toEqual([409, 'RUN_ENDED']);
  expect(await post('/retry/ends')).toEqual([409, 'NOT_RETRYABLE']);
  expect(await post('/result/fails')).toEqual([422, 'RUN_NOT_FOUND']);
  await close();
  expect(await waiting).toEqual([500, undefined]);
});

test.each(['waits', 'outer'])(
  '@RunFlow(%j) stops the boot, because the flow waits for a signal',
  async (name) => {
    @Controller()
    class Routes {
      @Post()
      @RunFlow(name)
      place() {}
    }
    const flows = [waits, { name: 'outer', steps: [{ name: 'inner', flow: 'waits' }] }];
    await expect(bootDurable({ flows }, {}, { controllers: [Routes] })).rejects.toThrow(
      `Routes.place() cannot run "${name}", because step "wait" of "waits" waits for a signal`,
    );
  },
);

test.each([
  [{ concurrency: [{ limit: 1 }], steps: [{ name: 'a', set: {} }] }, '"f" has concurrency'],
  [{ steps: [{ name: 'a', run: { flow: 'f' } }] }, 'step "a" of "f" has run'],
  [{ steps: [{ name: 'a', continueAs: {} }] }, 'step "a" of "f" has continueAs'],
])('@RunFlow of %j stops the boot', async (flow, reason) => {
  @Controller()
  class Routes {
    @Post()
    @RunFlow('f')
    place() {}
  }
  const booting = bootDurable({ flows: [{ name: 'f', ...flow }] }, {}, { controllers: [Routes] });
  await expect(booting).rejects.toThrow(`Routes.place() cannot run "f", because ${reason}`);
});

test("background errors go to Nest's log", async () => {
  const logged = gate();
  const error = jest.spyOn(Logger.prototype, 'error').mockImplementation(logged.open);
  const aroundRun = () => Promise.reject(new Error('No such\ntenant'));
  const { runs } = await bootDurable({ flows: [waits] }, { aroundRun });
  await runs.start('waits');
  expect(await logged.opened).toContain('No such\\ntenant');
  error.mockRestore();
});

test('an error that repeats is logged once a minute, with a count', () => {
  const error = jest.spyOn(Logger.prototype, 'error').mockImplementation(() => {});
  let now = 0;
  const log = backgroundErrorLogger(() => now);
  for (; now <= 60_000; now += 1000) for (const text of ['down', 'full']) log(new Error(text));
  const lines = error.mock.calls.map(([line]) => JSON.parse(line.slice(line.indexOf('{'))));
  error.mockRestore();
  expect(lines).toEqual([
    { message: 'down' },
    { message: 'full' },
    { message: 'down', repeats: 59 },
    { message: 'full', repeats: 59 },
  ]);
});
