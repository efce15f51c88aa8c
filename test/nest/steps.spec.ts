import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, jest } from '@jest/globals';
import {
  HttpException,
  Inject,
  Injectable,
  Module,
  NotFoundException,
  Scope,
} from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import {
  classifyHttpErrors,
  FlowEngine,
  FlowExecutor,
  Operation,
  StepModule,
} from '../../src/index.js';
import { boot, builder, failureOf, flow, start } from './support.js';

@StepModule('greet')
class Greet {
  word = 'hello';
  @Operation() say() {
    return { value: this.word };
  }
  @Operation({ name: 'who' }) describe(_input, call) {
    return { value: call.stepName };
  }
  hidden() {
    return { value: 'hidden' };
  }
}
const flows = [flow('f', 'greet.say')];

describe('finding steps', () => {
  const byFactory = { provide: 'a', useFactory: async () => new Greet() };
  it.each([
    ['a class', [Greet]],
    ['useClass', [{ provide: 'a', useClass: Greet }]],
    ['useFactory', [byFactory]],
    ['useValue', [{ provide: Symbol('a'), useValue: new Greet() }]],
    ['useExisting', [Greet, { provide: 'a', useExisting: Greet }]],
    [
      'an alias to a stand-in',
      [
        { provide: Greet, useExisting: 'a' },
        { provide: 'a', useValue: { say: () => ({ value: 'hello' }) } },
      ],
    ],
    [
      'a factory that returns another provider',
      [Greet, { provide: 'a', useFactory: (greet) => greet, inject: [Greet] }],
    ],
    ['a scoped factory', [{ provide: Greet, useFactory: () => new Greet(), scope: Scope.REQUEST }]],
    [
      'odd neighbours',
      [
        Greet,
        ...[null, 0, 'text', Object.create(null)].map((useValue) => ({
          provide: Symbol(),
          useValue,
        })),
      ],
    ],
  ])('works with %s', async (_name, providers) => {
    const { run } = await boot({ flows }, { providers });
    expect(await run('f')).toEqual({ s0: 'hello' });
  });

  it('takes a class that two modules provide as one module', async () => {
    @Module({ providers: [Greet] })
    class Other {}
    const { run } = await boot({ flows }, { providers: [Greet], imports: [Other] });
    expect(await run('f')).toEqual({ s0: 'hello' });
  });

  it('inherits operations, calls overrides and passes the call', async () => {
    @StepModule('loud')
    class Loud extends Greet {
      say() {
        return { value: 'HELLO' };
      }
    }
    const { run } = await boot(
      { flows: [flow('f', 'loud.say', 'loud.who')] },
      { providers: [Loud, Greet] },
    );
    expect(await run('f')).toEqual({ s0: 'HELLO', s1: 's1' });
  });

  it('keeps decorators that wrap a method, in either order', async () => {
    const Twice = (_target, _key, descriptor) => ({
      ...descriptor,
      value(...args) {
        return { value: descriptor.value.apply(this, args).value * 2 };
      },
    });
    @StepModule('m')
    class Wrapped {
      @Twice @Operation() a() {
        return { value: 1 };
      }
      @Operation() @Twice b() {
        return { value: 2 };
      }
    }
    const { run } = await boot({ flows: [flow('f', 'm.a', 'm.b')] }, { providers: [Wrapped] });
    expect(await run('f')).toEqual({ s0: 2, s1: 4 });
  });

  it.each(['hidden', 'describe', 'constructor', 'toString', '__proto__'])(
    'never calls %s',
    async (name) => {
      const { app } = await boot({ flows }, { providers: [Greet] });
      const error = await failureOf(app.get(FlowEngine).execute(flow('g', `greet.${name}`)));
      expect(error.cause.code).toBe('UNKNOWN_OPERATION');
    },
  );

  class Fake {
    say() {
      return { value: 'fake' };
    }
  }
  it.each([
    ['useValue', new Fake()],
    ['useClass', Fake],
    ['useFactory', { factory: () => new Fake() }],
  ])('honours overrideProvider().%s', async (how, value) => {
    for (const provide of [Greet, 'token']) {
      const building = builder({ flows }, { providers: [{ provide, useClass: Greet }] });
      const { run } = await start(building.overrideProvider(provide)[how](value));
      expect(await run('f')).toEqual({ s0: 'fake' });
    }
  });

  it('says which method a stand-in lacks', async () => {
    const { run } = await start(
      builder({ flows }, { providers: [Greet] })
        .overrideProvider(Greet)
        .useValue({}),
    );
    await expect(run('f')).rejects.toThrow(/say of Greet .* must be a method/);
  });

  it('sees a spy that is set after boot', async () => {
    const { app, run } = await boot({ flows }, { providers: [Greet] });
    jest.spyOn(app.get(Greet), 'say').mockReturnValue({ value: 'spy' });
    expect(await run('f')).toEqual({ s0: 'spy' });
  });

  it('lets a step inject FlowExecutor', async () => {
    @StepModule('outer')
    class Outer {
      constructor(private flows: FlowExecutor) {}
      @Operation() async go() {
        return { value: (await this.flows.execute('f')).output.s0 };
      }
    }
    const { run } = await boot(
      { flows: [...flows, flow('g', 'outer.go')] },
      { providers: [Outer, Greet] },
    );
    expect(await run('g')).toEqual({ s0: 'hello' });
  });

  it('refuses misused decorators', () => {
    expect(() => StepModule(' ')).toThrow(/needs a name/);
    expect(() => Operation({ nmae: 'x' })).toThrow(/Did you mean "name"/);
    expect(() => Operation('x')).toThrow(/object of options/);
    expect(() => Operation()(Greet, 'x')).toThrow(/instance method/);
    expect(() => Operation()({}, 'then')).toThrow(/"then"/);
  });
});

describe('scopes', () => {
  let made = 0;
  @Injectable({ scope: Scope.REQUEST })
  class Unit {
    id = ++made;
    constructor(@Inject(REQUEST) public request) {}
  }
  @StepModule('a')
  class A {
    constructor(private unit: Unit) {}
    @Operation() id() {
      return { value: this.unit.id };
    }
    @Operation() user() {
      return { value: this.unit.request?.user ?? 'nobody' };
    }
  }
  @StepModule('b')
  class B extends A {}
  const metadata = { providers: [Unit, A, B, { provide: 'alias', useExisting: A }] };
  const scoped = [flow('f', 'a.id', 'b.id', 'a.user')];

  it('gives each of 1,000 runs at once one context of its own', async () => {
    const { run } = await boot({ flows: scoped }, metadata);
    const outputs = await Promise.all(
      Array.from({ length: 1000 }, (_, user) =>
        run('f', {}, user % 2 ? { request: { user } } : {}),
      ),
    );
    expect(new Set(outputs.map(({ s0 }) => s0)).size).toBe(1000);
    outputs.forEach(({ s0, s1, s2 }, user) =>
      expect([s1, s2]).toEqual([s0, user % 2 ? user : 'nobody']),
    );
  });

  it('shares a context between the runs of one request', async () => {
    const { run } = await boot({ flows: scoped }, metadata);
    const request = { user: 'ann' };
    const [one, other] = await Promise.all([run('f', {}, { request }), run('f', {}, { request })]);
    expect(one).toEqual(other);
  });

  it.each([Scope.REQUEST, Scope.TRANSIENT])(
    'keeps scope %s in either decorator order',
    async (scope) => {
      class Counter {
        count = 0;
        @Operation() next() {
          return { value: ++this.count };
        }
      }
      @StepModule('x')
      @Injectable({ scope })
      class X extends Counter {}
      @Injectable({ scope })
      @StepModule('y')
      class Y extends Counter {}
      const { run } = await boot(
        { flows: [flow('f', 'x.next', 'x.next', 'y.next')] },
        { providers: [X, Y] },
      );
      await run('f');
      expect(await run('f')).toEqual({ s0: 1, s1: 2, s2: 1 });
    },
  );

  it('fails the step when a scoped service cannot be made', async () => {
    @StepModule('x')
    @Injectable({ scope: Scope.REQUEST })
    class X {
      constructor() {
        throw new Error('no tenant');
      }
      @Operation() go() {}
    }
    const steps = [{ name: 's', module: 'x', operation: 'go', retry: { maxAttempts: 2 } }];
    const { run } = await boot({ flows: [{ name: 'f', steps }] }, { providers: [X] });
    await expect(run('f')).rejects.toThrow(/no tenant/);
  });

  it('carries AsyncLocalStorage values', async () => {
    const storage = new AsyncLocalStorage();
    @StepModule('x')
    class X {
      @Operation() async read() {
        await Promise.resolve();
        return { value: storage.getStore() };
      }
    }
    const { run } = await boot({ flows: [flow('f', 'x.read', 'x.read')] }, { providers: [X] });
    const outputs = await Promise.all([1, 2].map((each) => storage.run(each, () => run('f'))));
    expect(outputs).toEqual([
      { s0: 1, s1: 1 },
      { s0: 2, s1: 2 },
    ]);
  });
});

describe('classifyHttpErrors', () => {
  it.each([
    [400, 'BAD_REQUEST'],
    [404, 'NOT_FOUND'],
    [499, 'HTTP_499'],
    [408, undefined],
    [429, undefined],
    [500, undefined],
    [302, undefined],
  ])('%s', (status, code) => {
    expect(classifyHttpErrors(new HttpException('no', status))?.code).toBe(code);
  });

  it('leaves other errors alone and keeps a code', () => {
    expect(classifyHttpErrors(Object.assign(new Error('x'), { status: 404 }))).toBeUndefined();
    expect(classifyHttpErrors(new HttpException({ code: 'GONE_FISHING' }, 409)).code).toBe(
      'GONE_FISHING',
    );
  });

  it('works as the option', async () => {
    @StepModule('x')
    class X {
      @Operation() go() {
        throw new NotFoundException('No such order');
      }
    }
    const { run } = await boot(
      { flows: [flow('f', 'x.go')], classifyError: classifyHttpErrors },
      { providers: [X] },
    );
    expect((await failureOf(run('f'))).cause).toMatchObject({
      kind: 'business',
      message: 'No such order',
    });
  });
});
