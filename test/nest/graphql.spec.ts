import { createRequire } from 'node:module';
import { describe, expect, it, jest } from '@jest/globals';
import { Injectable, Module, UseFilters } from '@nestjs/common';
import { Args, Context, GraphQLModule, Mutation } from '@nestjs/graphql';
import { Query, ResolveField, Resolver } from '@nestjs/graphql';
import { ApolloDriver } from '@nestjs/apollo';
import request from 'supertest';
import { FlowEvents, FlowExceptionFilter, FlowExecutor } from '../../src/index.js';
import { Operation, RunFlow, StepModule } from '../../src/index.js';
import { boot, collect, failureOf } from './support.js';
import { CARD, OPTIONS, Pay, Session } from './transport-support.js';

// A plugin of Mercurius require()s an ES module, which jest cannot do before Node 24.
const plugin = createRequire(import.meta.url).resolve('@fastify/static');
const esModule = createRequire(plugin).resolve('content-disposition');
const loaded = await import(esModule);
jest.doMock(esModule, () => loaded);
const { MercuriusDriver } = await import('@nestjs/mercurius');

const typeDefs = `
  type Output { s0: String }
  type Run { runId: ID!, output: Output!, again: Run }
  type Query { ping: String, execute(code: String, card: String): String }
  type Mutation { pay(code: String, card: String): Run, who: Run, scoped: Run }
`;

@StepModule('who')
class Who {
  constructor(private session: Session) {}
  @Operation() is() {
    const { request, note } = this.session;
    // A session that middleware has made holds the HTTP request itself.
    const { headers } = note === 'signed in' ? request : request.req;
    return { value: `${headers['x-user']} ${note}` };
  }
}

@Resolver()
class Singleton {
  streams;
  constructor(
    private flows: FlowExecutor,
    private events: FlowEvents,
  ) {}
  @Query() ping() {
    return 'pong';
  }
  @Query() @UseFilters(FlowExceptionFilter) async execute(@Args() input) {
    await this.flows.execute('pay', input);
  }
  @Mutation() @RunFlow('pay') pay(@Args() order) {
    return order;
  }
  @RunFlow('who') @Mutation() who(@Context() context) {
    this.streams = [context, context.req].map((each) => collect(this.events.forRequest(each)));
  }
}

@Resolver()
class Scoped {
  constructor(private session: Session) {}
  @Mutation() @RunFlow('who') scoped() {
    this.session.note = 'noted';
  }
}

@Resolver('Run')
class Fields {
  @ResolveField() @RunFlow('who') again() {}
}

@Injectable()
class SignIn {
  constructor(private session: Session) {}
  use(_request, _response, next) {
    this.session.note = 'signed in';
    next();
  }
}
@Module({ providers: [Session], exports: [Session] })
class Sessions {}
@Module({ imports: [Sessions] })
class SigningIn {
  configure(consumer) {
    consumer.apply(SignIn).forRoutes('graphql');
  }
}

describe.each([
  ['Apollo', 'express', { driver: ApolloDriver, includeStacktraceInErrorResponses: false }],
  ['Mercurius', 'fastify', { driver: MercuriusDriver }],
])('with %s on %s', (_name, platform, driver) => {
  async function serve({ options = {}, providers = [], imports = [] } = {}) {
    const started = await boot(
      OPTIONS,
      {
        imports: [GraphQLModule.forRoot({ ...driver, typeDefs, ...options }), Sessions, ...imports],
        providers: [Who, Pay, Singleton, Scoped, ...providers],
      },
      platform,
    );
    const server = started.app.getHttpServer();
    const ask = async (query, user = 'ann') =>
      (await request(server).post('/graphql').set('x-user', user).send({ query })).body;
    return { ...started, ask };
  }
  const runId = expect.any(String);
  const RUN = '{ runId output { s0 } }';

  it('answers with the run, or with an error of that one field', async () => {
    const { ask, logs } = await serve();
    const { data, errors } = await ask(
      `mutation { ok: pay ${RUN} no: pay(code: "DECLINED", card: "${CARD}") ${RUN} }`,
    );
    expect(data).toEqual({ ok: { runId, output: { s0: 'paid' } }, no: null });
    const extensions = { code: 'DECLINED', statusCode: 403, details: { owed: '5' }, runId };
    const locations = expect.any(Array);
    expect(errors).toEqual([{ message: 'Refused [masked]', path: ['no'], locations, extensions }]);

    const errorOf = async (code) => (await ask(`{ ping execute(code: "${code}") }`)).errors[0];
    expect((await errorOf('NONE')).extensions.code).toBe('UNPROCESSABLE_ENTITY');
    const down = await errorOf('DOWN');
    expect([down.message, down.extensions]).toEqual([
      'Internal server error',
      { code: 'INTERNAL_SERVER_ERROR', statusCode: 500, runId },
    ]);
    expect(logs.find((line) => line.includes(down.extensions.runId))).toContain('db password');
  });

  it("runs in the resolver's DI context, with the GraphQL context as REQUEST", async () => {
    const { ask } = await serve();
    const answers = await Promise.all([
      ask(`mutation { who ${RUN} }`, 'ann'),
      ask(`mutation { scoped ${RUN} who ${RUN} }`, 'bob'),
      ask(`mutation { who ${RUN} scoped ${RUN} }`, 'eve'),
    ]);
    expect(answers.map(({ data }) => Object.values(data).map(({ output }) => output.s0))).toEqual([
      ['ann fresh'],
      ['bob noted', 'bob noted'],
      ['eve fresh', 'eve noted'],
    ]);
  });

  it('shares the DI context of scoped middleware', async () => {
    const { ask } = await serve({ imports: [SigningIn] });
    expect((await ask(`mutation { who ${RUN} }`)).data.who.output.s0).toBe('ann signed in');
  });

  it("follows all the operation's runs, by its context or its HTTP request", async () => {
    const { ask, app } = await serve();
    const { data } = await ask(`mutation { who ${RUN} pay ${RUN} }`);
    await ask(`mutation { pay ${RUN} }`);
    for (const { completed, values } of app.get(Singleton).streams) {
      await completed;
      const ended = values.filter(({ type }) => type === 'FlowEnd').map((each) => each.runId);
      expect(ended).toEqual([data.who.runId, data.pay.runId]);
    }
  });

  it('runs on a field resolver, and refuses to boot where Nest would skip it', async () => {
    const options = { fieldResolverEnhancers: ['interceptors', 'filters'] };
    const { ask } = await serve({ options, providers: [Fields] });
    const { data } = await ask(`mutation { scoped { again ${RUN} } }`);
    expect(data.scoped.again.output.s0).toBe('ann noted');
    const { message } = await failureOf(serve({ providers: [Fields] }));
    expect(message).toContain('@RunFlow on Fields.again() is on a field resolver');
  });
});

it('checks at boot the flow that a resolver names', async () => {
  @Resolver()
  class Misspelt {
    @Query() @RunFlow('pya') ping() {}
  }
  const { message } = await failureOf(boot(OPTIONS, { providers: [Session, Who, Pay, Misspelt] }));
  expect(message).toContain('@RunFlow on Misspelt.ping() names the unknown flow "pya"');
});
