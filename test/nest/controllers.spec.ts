import { describe, expect, it } from '@jest/globals';
import {
  Body,
  Controller,
  Header,
  Inject,
  Injectable,
  NotFoundException,
  Param,
  Post,
  Req,
  Scope,
  UseFilters,
  UseInterceptors,
} from '@nestjs/common';
import { APP_INTERCEPTOR, REQUEST } from '@nestjs/core';
import request from 'supertest';
import {
  BusinessException,
  FlowEvents,
  FlowExceptionFilter,
  FlowExecutor,
  FlowTimingInterceptor,
  Operation,
  RunFlow,
  StepModule,
  SystemException,
} from '../../src/index.js';
import { boot, collect, flow } from './support.js';

@Injectable({ scope: Scope.REQUEST })
class Session {
  note = 'fresh';
  constructor(@Inject(REQUEST) public request) {}
}
@StepModule('who')
class Who {
  constructor(private session: Session) {}
  @Operation() is() {
    return { value: `${this.session.request.headers['x-user']} ${this.session.note}` };
  }
}
@StepModule('pay')
class Pay {
  @Operation() go({ code }) {
    if (code === 'DOWN') throw new SystemException('db password\nwrong', { code });
    if (code) throw new BusinessException('Refused', { code, details: { owed: 5n } });
    return { value: { big: 1n, tags: new Set(['a']), at: new Date(0) } };
  }
}

@Controller()
class Api {
  seen;
  constructor(
    private flows: FlowExecutor,
    private events: FlowEvents,
  ) {}
  @Post('pay') @RunFlow('pay') async pay(@Body() body) {
    return body;
  }
  @RunFlow('who') @Post('who') who() {}
  @Post('missing') @RunFlow('pay') missing() {
    throw new NotFoundException();
  }
  @Post('invalid') @UseFilters(FlowExceptionFilter) invalid() {
    return this.flows.execute('pay', [1]);
  }
  @Post('run/:name')
  @Header('Server-Timing', 'app;dur=1')
  @UseInterceptors(FlowTimingInterceptor)
  async run(@Param('name') name, @Req() request) {
    this.seen = collect(this.events.forRequest(request));
    await this.flows.execute(name, {}, { request });
    await this.flows.execute('pay');
    await this.flows.execute('pay', {}, { request });
  }
}
@Controller()
class ScopedApi {
  constructor(private session: Session) {}
  @Post('scoped') @RunFlow('who') who() {
    this.session.note = 'shared';
  }
}

const pay = { name: 'charge', module: 'pay', operation: 'go' };
const flows = [
  {
    name: 'pay',
    output: { receipt: '${receipt}' },
    steps: [{ ...pay, input: { code: '${code}' }, output: { receipt: '${value}' } }],
  },
  flow('who', 'who.is'),
  { name: 'odd', steps: [{ ...pay, name: 'a, b;dur=9 "é☃"' }] },
  flow('long', ...Array(500).fill('pay.go')),
];

describe.each(['express', 'fastify'])('on %s', (platform) => {
  async function serve() {
    const clock = { now: () => 0, sleep: async () => {} };
    const started = await boot(
      { flows, clock, statusByCode: { DECLINED: 402, DOWN: 418 } },
      {
        controllers: [Api, ScopedApi],
        providers: [
          Session,
          Who,
          Pay,
          { provide: APP_INTERCEPTOR, useClass: FlowTimingInterceptor },
        ],
      },
      platform,
    );
    const post = (path, body = {}) => request(started.app.getHttpServer()).post(path).send(body);
    return { ...started, post };
  }
  const runId = expect.any(String);

  it('answers with the run id and JSON-safe output', async () => {
    const { status, body, headers } = await (await serve()).post('/pay');
    expect(status).toBe(201);
    expect(body).toEqual({
      runId,
      output: { receipt: { big: '1', tags: ['a'], at: '1970-01-01T00:00:00.000Z' } },
    });
    expect(headers['server-timing']).toBe('charge;dur=0');
  });

  it.each([
    ['NO_STOCK', 422],
    ['DECLINED', 402],
    ['constructor', 422],
    ['INVALID_INPUT', 422],
  ])('answers the business error %s with %s', async (code, statusCode) => {
    const { status, body, headers } = await (await serve()).post('/pay', { code });
    expect(status).toBe(statusCode);
    expect(body).toEqual({ statusCode, code, message: 'Refused', details: { owed: '5' }, runId });
    expect(headers['server-timing']).toBe('charge;dur=0');
  });

  it('keeps a system error for the log', async () => {
    const { post, logs } = await serve();
    const { status, body } = await post('/pay', { code: 'DOWN' });
    expect([status, body]).toEqual([
      500,
      { statusCode: 500, message: 'Internal server error', runId },
    ]);
    expect(logs.find((line) => line.includes(body.runId))).toContain('db password\\nwrong');
  });

  it('answers invalid input with 400, and leaves other exceptions to Nest', async () => {
    const { post } = await serve();
    expect((await post('/invalid')).body).toMatchObject({ statusCode: 400, code: 'INVALID_INPUT' });
    expect((await post('/pay', [1])).status).toBe(400);
    expect((await post('/missing')).status).toBe(404);
  });

  it("runs in the request's DI context", async () => {
    const { post } = await serve();
    const answers = await Promise.all([
      post('/who').set('x-user', 'ann'),
      post('/scoped').set('x-user', 'bob'),
    ]);
    expect(answers.map(({ body }) => body.output.s0)).toEqual(['ann fresh', 'bob shared']);
  });

  it('follows all runs of a request until it is answered', async () => {
    const { post, app } = await serve();
    await post('/run/pay');
    const { seen } = app.get(Api);
    await seen.completed;
    expect(seen.values.filter(({ type }) => type === 'FlowEnd')).toHaveLength(2);
  });

  it('keeps Server-Timing well-formed and bounded', async () => {
    const { post } = await serve();
    expect((await post('/run/odd')).headers['server-timing']).toBe(
      'app;dur=1, a__b_dur_9_____;dur=0, charge;dur=0',
    );
    const long = (await post('/run/long')).headers['server-timing'];
    expect(long).toMatch(/^app;dur=1, (s\d+;dur=0, )+truncated$/);
    expect(long.length).toBeLessThanOrEqual(2048);
  });
});
