import { fileURLToPath } from 'node:url';
import { status as grpcStatus } from '@grpc/grpc-js';
import { afterEach, describe, expect, it } from '@jest/globals';
import { Controller, Get, Injectable, Scope, UseFilters } from '@nestjs/common';
import { ContextIdFactory } from '@nestjs/core';
import { ClientProxyFactory, Ctx, EventPattern, GrpcMethod } from '@nestjs/microservices';
import { MessagePattern, Payload, RpcException, Transport } from '@nestjs/microservices';
import { firstValueFrom, lastValueFrom, of } from 'rxjs';
import request from 'supertest';
import { FlowEvents, FlowExceptionFilter, FlowExecutor } from '../../src/index.js';
import { Operation, RunFlow, StepModule } from '../../src/index.js';
import { freePort } from '../support/servers.js';
import { builder, collect, failureOf, gate } from './support.js';
import { CARD, OPTIONS, Pay, Session } from './transport-support.js';

@StepModule('who')
class Who {
  constructor(private session: Session) {}
  @Operation() is() {
    const { note, request } = this.session;
    const message = request.getData && [
      request.getPattern(),
      request.getData(),
      request.getContext().constructor.name,
    ];
    return { value: JSON.stringify([note, ...(message ?? [request.url])]) };
  }
}

@Controller()
class Singleton {
  seen;
  constructor(
    private flows: FlowExecutor,
    private events: FlowEvents,
  ) {}
  @MessagePattern('pay') @RunFlow('pay') pay(@Payload() order) {
    return order;
  }
  @EventPattern('ordered') @RunFlow('pay') ordered(@Payload() order) {
    return order;
  }
  @RunFlow('who') @MessagePattern(['who', 'whom']) who(@Ctx() context) {
    this.seen = collect(this.events.forRequest(context));
  }
  @MessagePattern('own') @RunFlow('pay') own() {
    throw new RpcException('Not today');
  }
  @MessagePattern('execute') @UseFilters(FlowExceptionFilter) async execute(@Payload() input) {
    await this.flows.execute('pay', input);
  }
  @GrpcMethod('Shop', 'Pay') @RunFlow('pay') grpcPay(order) {
    return order;
  }
  @GrpcMethod('Shop', 'PayEach') @RunFlow('pay') grpcPayEach(order) {
    return of({}, order);
  }
  @GrpcMethod('Shop', 'Long') @RunFlow('long') grpcLong() {}
}

const streams = [];

@Controller()
class Scoped {
  constructor(
    private session: Session,
    private events: FlowEvents,
  ) {}
  @MessagePattern('scoped') @RunFlow('who') who(@Payload() data) {
    this.session.note = `noted ${JSON.stringify(data)}`;
    streams.push(collect(this.events.forRequest(this.session.request)));
  }
  @EventPattern('scoped-event') @RunFlow('who') event() {
    this.session.note = 'noted';
  }
  @GrpcMethod('Shop', 'Who') @RunFlow('who') grpcWho() {
    this.session.note = 'noted';
  }
  @Get('who') @RunFlow('who') httpWho() {
    this.session.note = 'noted';
  }
}

const cleanups = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  streams.length = 0;
});

const tcp = (port) => ({ transport: Transport.TCP, options: { host: '127.0.0.1', port } });
const protoPath = fileURLToPath(new URL('pay.proto', import.meta.url));
const grpc = (port) => ({
  transport: Transport.GRPC,
  options: {
    url: `127.0.0.1:${port}`,
    package: 'shop',
    protoPath,
    channelOptions: { 'grpc.enable_http_proxy': 0 },
  },
});

async function serve(
  transport,
  { hybrid = false, controllers = [Singleton, Scoped], providers = [Session, Who] } = {},
) {
  const config = transport(await freePort());
  const module = await builder(OPTIONS, { controllers, providers: [Pay, ...providers] }).compile();
  const app = hybrid ? module.createNestApplication() : module.createNestMicroservice(config);
  const logs = [];
  const warned = gate();
  const log = (line) => logs.push(String(line));
  const warn = (line) => /refused/.test(line) && warned.open(line);
  app.useLogger({ log, error: log, warn, debug: log, verbose: log });
  cleanups.push(() => app.close());
  if (hybrid) app.connectMicroservice(config);
  await (hybrid ? app.startAllMicroservices() : app.listen());
  const client = ClientProxyFactory.create(config);
  cleanups.push(() => client.close());
  const send = (pattern, data) => lastValueFrom(client.send(pattern, data));
  return { app, client, send, logs, warning: warned.opened };
}

const runId = expect.any(String);
const seenBy = ({ output }) => JSON.parse(output.s0);

describe('over TCP', () => {
  it('answers with the run, or with an error of the form that Nest sends', async () => {
    const { send, logs } = await serve(tcp);
    expect(await send('pay', {})).toEqual({ runId, output: { s0: 'paid' } });
    for (const pattern of ['pay', 'execute']) {
      expect(await failureOf(send(pattern, { code: 'DECLINED', card: CARD }))).toEqual({
        status: 'error',
        statusCode: 403,
        code: 'DECLINED',
        message: 'Refused [masked]',
        details: { owed: '5' },
        runId,
      });
      expect(await failureOf(send(pattern, 'text'))).toMatchObject({
        statusCode: 400,
        code: 'INVALID_INPUT',
      });
      const down = await failureOf(send(pattern, { code: 'DOWN' }));
      expect(down).toEqual({
        status: 'error',
        statusCode: 500,
        message: 'Internal server error',
        runId,
      });
      expect(logs.find((line) => line.includes(down.runId))).toContain('db password wrong');
    }
    expect(await failureOf(send('own', {}))).toEqual({ status: 'error', message: 'Not today' });
  });

  it('logs the business failure of an event, which nobody is told of', async () => {
    const { client, warning } = await serve(tcp);
    client.emit('ordered', { code: 'DECLINED', card: CARD });
    expect(await warning).toContain('"code":"DECLINED","message":"Refused [masked]"');
  });

  it("runs each message in its scoped handler's DI context, whatever the payload is", async () => {
    const { send } = await serve(tcp);
    const payloads = [{ user: 'ann' }, { user: 'bob' }, 'text', 'text', 0, false, [1]];
    const answers = await Promise.all(payloads.map((data) => send('scoped', data)));
    expect(answers.map(seenBy)).toEqual(
      payloads.map((data) => [`noted ${JSON.stringify(data)}`, 'scoped', data, 'TcpContext']),
    );
    const followed = streams.map(({ values, complete }) => [
      ...new Set(values.map((each) => each.runId)),
      complete,
    ]);
    expect(followed.sort()).toEqual(answers.map((each) => [each.runId, true]).sort());
  });

  it("runs an event in its scoped handler's DI context", async () => {
    const { client, app } = await serve(tcp);
    const ended = firstValueFrom(app.get(FlowEvents).ofType('StepEnd'));
    client.emit('scoped-event', 'text');
    expect(JSON.stringify(await ended)).toContain('noted');
  });

  it('gives the steps of a singleton handler the same form of REQUEST, and keeps it a singleton', async () => {
    const { send, app } = await serve(tcp);
    expect(seenBy(await send('who', 'text'))).toEqual(['fresh', 'who', 'text', 'TcpContext']);
    const answer = await send('whom', { req: {}, raw: { httpVersion: 1 } });
    expect(seenBy(answer).slice(0, 2)).toEqual(['fresh', 'whom']);
    const { values, complete } = app.get(Singleton).seen;
    expect([values.at(-1), complete]).toMatchObject([
      { type: 'FlowEnd', runId: answer.runId },
      true,
    ]);
  });

  it('shares the context in a hybrid app, also before its init() and over HTTP', async () => {
    const { send, app } = await serve(tcp, { hybrid: true });
    expect(seenBy(await send('scoped', 1))[0]).toBe('noted 1');
    await app.listen(0, '127.0.0.1');
    expect(seenBy(await send('scoped', 2))[0]).toBe('noted 2');
    expect(seenBy((await request(app.getHttpServer()).get('/who')).body)).toEqual([
      'noted',
      '/who',
    ]);
  });

  it("keeps a tenant's durable providers", async () => {
    const tenants = { a: ContextIdFactory.create(), b: ContextIdFactory.create() };
    ContextIdFactory.apply({
      attach: (id, message) => (info) => (info.isTreeDurable ? tenants[message.getData()] : id),
    });
    cleanups.push(() => ContextIdFactory.apply(undefined));
    @Injectable({ scope: Scope.REQUEST, durable: true })
    class Tenant {
      handlers = new Set();
      messages = 0;
    }
    @StepModule('who')
    class Count {
      constructor(private tenant: Tenant) {}
      @Operation() is() {
        return { value: JSON.stringify([this.tenant.messages, this.tenant.handlers.size]) };
      }
    }
    @Controller()
    class PerTenant {
      constructor(private tenant: Tenant) {}
      @MessagePattern('count') @RunFlow('who') count() {
        this.tenant.messages++;
        this.tenant.handlers.add(this);
      }
    }
    const { send } = await serve(tcp, { controllers: [PerTenant], providers: [Tenant, Count] });
    const answers = [await send('count', 'a'), await send('count', 'b'), await send('count', 'a')];
    expect(answers.map(seenBy)).toEqual([
      [1, 1],
      [1, 1],
      [2, 1],
    ]);
  });
});

describe('over gRPC', () => {
  const shopOf = async () => (await serve(grpc)).client.getService('Shop');
  const statusOf = async (answer) => {
    const { code, details, metadata } = await failureOf(lastValueFrom(answer));
    return [grpcStatus[code], details, JSON.parse(metadata.get('bareflow-error-bin')[0])];
  };

  it("answers with the run, in the handler's DI context", async () => {
    const shop = await shopOf();
    expect(await lastValueFrom(shop.pay({}))).toEqual({ runId, output: { s0: 'paid' } });
    const [note, , data, context] = seenBy(await lastValueFrom(shop.who({ code: 'c' })));
    expect([note, data, context]).toEqual(['noted', { code: 'c' }, 'Metadata']);
  });

  it('fails with a status, and the rest in a trailer', async () => {
    const shop = await shopOf();
    const details = { owed: '5' };
    expect(await statusOf(shop.pay({ code: 'NO_STOCK', card: CARD }))).toEqual([
      'FAILED_PRECONDITION',
      'Refused [masked]',
      { statusCode: 422, code: 'NO_STOCK', details, runId },
    ]);
    expect(await statusOf(shop.payEach({ code: 'DECLINED', card: CARD }))).toEqual([
      'PERMISSION_DENIED',
      'Refused [masked]',
      { statusCode: 403, code: 'DECLINED', details, runId },
    ]);
    expect(await statusOf(shop.pay({ code: 'DOWN' }))).toEqual([
      'INTERNAL',
      'Internal server error',
      { statusCode: 500, runId },
    ]);
    expect(await statusOf(shop.long({}))).toEqual([
      'FAILED_PRECONDITION',
      '☃'.repeat(341),
      { statusCode: 422, code: 'LONG', detailsOmitted: true, runId },
    ]);
  });
});
