import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { Controller, Global, Injectable, Module, Post, Scope } from '@nestjs/common';
import { LazyModuleLoader } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { PathStepEvaluator } from '../../libs/core/src/index.js';
import {
  BareFlowModule,
  FlowCancelledException,
  FlowDefinitionException,
  FlowExecutor,
  Operation,
  RunFlow,
  StepModule,
} from '../../src/index.js';
import { FlowHooks } from '../../src/module/hooks.js';
import { boot, builder, collect, failureOf, flow, gate, start } from './support.js';

@StepModule('math')
class Steps {
  @Operation() one() {
    return { value: 1 };
  }
  @Operation() echo(input) {
    return input;
  }
}
const providers = [Steps];
const flows = [flow('f', 'math.one')];
const root = mkdtempSync(join(tmpdir(), 'bareflow-nest-'));
afterAll(() => rmSync(root, { recursive: true }));
function write(file, module, operation) {
  writeFileSync(
    join(root, file),
    `name: f\noutput:\n  got: \${got}\nsteps:\n  - name: s\n    module: ${module}\n    operation: ${operation}\n    output:\n      got: \${value}\n`,
  );
  return join(root, file);
}

describe('registration', () => {
  it('reads flows/ by default', async () => {
    mkdirSync(join(root, 'flows'));
    write('flows/f.yaml', 'math', 'one');
    const before = process.cwd();
    process.chdir(root);
    try {
      expect(await (await boot(undefined, { providers })).run('f')).toEqual({ got: 1 });
    } finally {
      process.chdir(before);
    }
  });

  @Injectable()
  class Config {
    createBareFlowOptions() {
      return { flows };
    }
  }
  @Module({ providers: [Config], exports: [Config] })
  class ConfigModule {}
  it.each([
    { useClass: Config },
    { imports: [ConfigModule], useExisting: Config },
    {
      imports: [ConfigModule],
      inject: [Config],
      useFactory: async (config) => config.createBareFlowOptions(),
    },
  ])('takes async options %#', async (options) => {
    const { run } = await start(
      Test.createTestingModule({ imports: [BareFlowModule.forRootAsync(options)], providers }),
    );
    expect(await run('f')).toEqual({ s0: 1 });
  });

  it('adds the flows of every feature', async () => {
    const imports = ['a', 'b'].map((name) =>
      BareFlowModule.forFeature({ flows: [flow(name, 'math.one')] }),
    );
    const { run } = await boot({ flows: [] }, { imports, providers });
    expect([await run('a'), await run('b')]).toEqual([{ s0: 1 }, { s0: 1 }]);
  });

  it('refuses forFeature without forRoot, or loaded lazily', async () => {
    const feature = () => BareFlowModule.forFeature({ flows });
    await expect(Test.createTestingModule({ imports: [feature()] }).compile()).rejects.toThrow(
      /needs BareFlowModule.forRoot/,
    );
    const { app } = await boot({ flows: [] });
    await expect(app.get(LazyModuleLoader).load(feature)).rejects.toThrow(/lazily/);
  });

  it.each([
    [{ flow: [] }, /no option "flow". Did you mean "flows"/],
    [{ logging: { levle: 'x' } }, /Did you mean "level"/],
    [{ logging: 'debug' }, /logging must be/],
    [{ listeners: {} }, /listeners must be a list/],
    [{ listeners: [{}] }, /listeners\[0\] must be an object with onEvent/],
    [{ shutdownGraceMillis: -1 }, /shutdownGraceMillis/],
    [{ statusByCode: { A: 200 } }, /statusByCode.A/],
    [{ invoker: 'missing' }, /invoker could not be provided: no module provides missing/],
    [{ invoker: { invoke() {} }, classifyError() {} }, /classifyError belongs/],
    [{ clock: {} }, /clock must be/],
    [{ flows: null }, /flows must be/],
  ])('refuses the options %j', async (options, message) => {
    await expect(boot({ flows: [], ...options })).rejects.toThrow(message);
  });
});

describe('boot checks', () => {
  it('lists every problem at once', async () => {
    @StepModule('math')
    class Rival {}
    @StepModule('twice')
    class Twice {
      @Operation() a() {}
      @Operation({ name: 'a' }) b() {}
    }
    @Controller()
    class Api {
      @Post() @RunFlow('ff') go() {}
    }
    const sources = [
      write('a.yaml', 'math', 'oen'),
      write('b.yaml', 'math', 'one'),
      join(root, 'absent'),
      flow('g', 'maht.one'),
    ];
    const error = await failureOf(
      boot({ flows: sources }, { providers: [Steps, Rival, Twice], controllers: [Api] }),
    );
    expect(error).toBeInstanceOf(FlowDefinitionException);
    expect(error.diagnostics.map(({ code }) => code).toSorted()).toEqual([
      'duplicate-flow',
      'duplicate-module',
      'duplicate-operation',
      'missing-source',
      'unknown-flow',
      'unknown-module',
      'unknown-operation',
    ]);
    for (const part of [
      'a.yaml:7:',
      'Did you mean "one"',
      'Did you mean "math"',
      join(root, 'absent'),
      'Api.go()',
    ]) {
      expect(error.message).toContain(part);
    }
  });

  it('refuses two instances that may be set up differently', async () => {
    const two = ['a', 'b'].map((provide) => ({ provide, useValue: new Steps() }));
    await expect(boot({ flows }, { providers: two })).rejects.toThrow(/Two step modules/);
  });

  it('refuses a second forRoot', async () => {
    @Module({ imports: [BareFlowModule.forRoot({ flows: [] })] })
    class Feature {}
    await expect(boot({ flows: [] }, { imports: [Feature] })).rejects.toThrow(
      /imported 2 times, by .*Feature/,
    );
  });

  it('checks a resolver after it has filled itself', async () => {
    @Injectable()
    class Stored {
      flows = new Map();
      onModuleInit() {
        this.flows.set('f', flow('f', 'math.oen'));
      }
      resolve(name) {
        return Promise.resolve(this.flows.get(name));
      }
      names() {
        return [...this.flows.keys()];
      }
    }
    await expect(boot({ flows: Stored }, { providers: [Steps, Stored] })).rejects.toThrow(
      /Did you mean "one"/,
    );
  });
});

describe('contracts', () => {
  @Injectable()
  class Invoker {
    constructor(public flows: FlowExecutor) {}
    invoke() {
      return { value: this.flows instanceof FlowExecutor };
    }
  }
  it.each([
    ['a value', { invoke: () => ({ value: true }) }, []],
    ['a class', Invoker, []],
    ['a provided class', Invoker, [Invoker]],
    ['a token', 'mine', [{ provide: 'mine', useClass: Invoker }]],
    ['useClass', { useClass: Invoker }, []],
    ['useExisting', { useExisting: Invoker }, [Invoker]],
    [
      'useFactory',
      {
        useFactory: async (flows) => new Invoker(flows),
        inject: [FlowExecutor, { token: 'x', optional: true }],
      },
      [],
    ],
  ])('takes an invoker as %s', async (_name, invoker, providers) => {
    expect(await (await boot({ flows, invoker }, { providers })).run('f')).toEqual({ s0: true });
  });

  it('refuses a request-scoped contract', async () => {
    const scoped = { provide: 'mine', useClass: Invoker, scope: Scope.REQUEST };
    await expect(boot({ flows, invoker: 'mine' }, { providers: [scoped] })).rejects.toThrow(
      /request-scoped/,
    );
  });

  it('uses every other contract', async () => {
    const seen = [];
    const lines = [];
    const note = (line) => lines.push(line);
    const steps = [
      {
        name: 's',
        module: 'own',
        operation: 'echo',
        input: { value: '${a.b}' },
        output: { got: '${value}' },
      },
    ];
    const { flows } = await boot({
      flows: [write('c.yaml', 'unused', 'unused'), { name: 'g', evaluator: 'mine', steps }],
      parser: { useValue: { parse: () => ({ name: 'parsed', steps }) } },
      moduleResolver: { useFactory: () => ({ resolve: () => ({ echo: (input) => input }) }) },
      evaluator: PathStepEvaluator,
      evaluators: { mine: { useClass: PathStepEvaluator } },
      clock: { useFactory: () => ({ now: () => 42, sleep: async () => {} }) },
      listeners: [{ useValue: { onEvent: (event) => seen.push(event.timestamp) } }],
      logging: {
        formatter: { useValue: { format: (event) => event.type } },
        logger: { log: note, warn: note, error: note },
      },
      generateRunId: () => 'id',
    });
    for (const name of ['parsed', 'g']) {
      const result = await flows.execute(name, { a: { b: 7 } });
      expect([result.runId, result.context.got]).toEqual(['id', 7]);
    }
    expect(new Set(seen)).toEqual(new Set([42]));
    expect(lines).toContain('FlowEnd');
  });

  it.each([true, undefined])('with logging: %s', async (logging) => {
    const { run, logs } = await boot({ flows, logging }, { providers });
    await run('f', {}, { runId: 'run-7' });
    expect(logs.some((line) => line.includes('run-7'))).toBe(logging === true);
  });

  it('lets another module listen and wrap the invoker', async () => {
    const seen = [];
    @Module({})
    class Addon {
      constructor(hooks: FlowHooks) {
        hooks.addListener({ onEvent: ({ type }) => seen.push(type) });
        hooks.wrapInvoker((inner) => ({
          invoke: (...args) => ({ value: inner.invoke(...args).value + 1 }),
        }));
      }
    }
    const { run } = await boot({ flows }, { providers, imports: [Addon] });
    expect(await run('f')).toEqual({ s0: 2 });
    expect(seen).toContain('FlowEnd');
  });
});

describe('lifecycle', () => {
  it('runs a flow from the onModuleInit of a global module that comes first', async () => {
    @Global()
    @Module({})
    class Early {
      output;
      constructor(private flows: FlowExecutor) {}
      async onModuleInit() {
        this.output = (await this.flows.execute('f')).output;
      }
    }
    const { app } = await start(
      Test.createTestingModule({ imports: [Early, BareFlowModule.forRoot({ flows })], providers }),
    );
    expect(app.get(Early).output).toEqual({ s0: 1 });
  });

  it('runs a flow in a test that never calls init()', async () => {
    @Injectable({ scope: Scope.TRANSIENT })
    class Helper {}
    @Injectable({ scope: Scope.REQUEST })
    class Scoped {}
    const aliases = [Helper, Scoped, Steps].map((useExisting) => ({
      provide: Symbol(),
      useExisting,
    }));
    const module = await builder(
      { flows },
      { providers: [Steps, Helper, Scoped, ...aliases] },
    ).compile();
    expect((await module.get(FlowExecutor).execute('f')).output).toEqual({ s0: 1 });
  });

  it('refuses a run while providers are being made', async () => {
    const eager = {
      provide: 'eager',
      inject: [FlowExecutor],
      useFactory: (flows) => flows.execute('f'),
    };
    await expect(boot({ flows }, { providers: [Steps, eager] })).rejects.toThrow(
      /still making providers/,
    );
  });

  async function slowApp(shutdownGraceMillis) {
    const order = [];
    const [entered, release] = [gate(), gate()];
    const connection = (name) => ({
      provide: name,
      useValue: { onModuleDestroy: () => order.push(name) },
    });
    @Global()
    @Module({ providers: [connection('global')] })
    class Shared {}
    @Module({ providers: [connection('feature')] })
    class Feature {}
    @StepModule('slow')
    class Slow {
      @Operation() async go(_input, call) {
        call.signal.addEventListener('abort', release.open);
        entered.open();
        await release.opened;
        order.push('step');
        return { value: 1 };
      }
    }
    const started = await boot(
      { flows: [flow('f', 'slow.go')], shutdownGraceMillis },
      { imports: [Shared, Feature], providers: [Slow, connection('root')] },
    );
    started.events
      .ofType('FlowEnd')
      .subscribe({ next: () => order.push('end'), complete: () => order.push('complete') });
    const running = started.run('f').catch((error) => error);
    await entered.opened;
    return { ...started, order, release, running };
  }
  const ORDER = ['step', 'end', 'complete', 'root', 'feature', 'global'];

  it('lets runs finish before any provider is destroyed', async () => {
    const { close, order, release, running, run, events } = await slowApp(20_000);
    const closing = close();
    await new Promise(setImmediate);
    expect(order).toEqual([]);
    release.open();
    await closing;
    expect(await running).toEqual({ s0: 1 });
    expect(order).toEqual(ORDER);
    await expect(run('f')).rejects.toThrow(/shut/);
    expect(collect(events.events$).complete).toBe(true);
  });

  it('cancels the runs that outlast the grace', async () => {
    const { close, order, running } = await slowApp(0);
    await close();
    expect(await running).toBeInstanceOf(FlowCancelledException);
    expect(order).toEqual(ORDER);
  });
});

it('the module without forRoot() says what to import', async () => {
  const building = Test.createTestingModule({ imports: [BareFlowModule] }).compile();
  await expect(building).rejects.toThrow('Import BareFlowModule.forRoot()');
});
