// The API beside what the app itself has installed.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import { Body, Controller, Post, RequestTimeoutException, Scope } from '@nestjs/common';
import { APP_INTERCEPTOR, RouterModule } from '@nestjs/core';
import bodyParser from 'body-parser1';
import { concatMap, finalize, map, mergeWith, from, tap } from 'rxjs';
import { FlowHttpModule } from '../../src/http/index.js';
import { eventsIn, PLATFORMS, serve } from './support.js';

/** More than the 100 kB that Express's parser takes by default. */
const LARGE = { text: 'x'.repeat(300_000) };

@Controller('own')
class Own {
  @Post() echo(@Body() body) {
    return body;
  }
}
const postOwn = (origin) =>
  fetch(`${origin}/own`, {
    method: 'POST',
    body: '{"a":1}',
    headers: { 'content-type': 'application/json' },
  });

it.each(['json', 'urlencoded', 'text', 'raw'])('works beside %s of body-parser 1', async (kind) => {
  const { post, origin } = await serve('express', {
    metadata: { controllers: [Own] },
    prepare: (app) => app.use(bodyParser[kind]({ type: '*/*', extended: false })),
  });
  expect((await post('flows/echo/runs?wait=5', LARGE)).body.output).toEqual({ said: LARGE.text });
  expect((await post('flows/echo/runs', '{')).body.code).toBe('MALFORMED_BODY');
  expect((await post('flows/echo/runs')).status).toBe(202);
  expect((await postOwn(origin)).status).toBe(201);
});

describe.each(PLATFORMS)('on %s', (platform) => {
  it.each([
    ['admin', '', { path: 'admin', module: FlowHttpModule }],
    [
      'v1/t/acme/ops',
      'v1',
      { path: '/t/:tenant/', children: [{ path: 'ops', module: FlowHttpModule }] },
    ],
  ])('reads its own bodies under RouterModule, at %s', async (base, prefix, route) => {
    const { post, request } = await serve(platform, {
      base: `${base}/bareflow`,
      http: { maxBodyBytes: 400_000 },
      metadata: { imports: [RouterModule.register([route])] },
      prepare: (app) => app.setGlobalPrefix(prefix),
    });
    expect((await post('flows/echo/runs', LARGE)).status).toBe(202);
    expect((await post('flows/echo/runs', [LARGE, LARGE])).body.code).toBe('BODY_TOO_LARGE');
    expect((await post('flows/echo/runs', '{')).body.code).toBe('MALFORMED_BODY');
    expect((await request('')).headers.get('location')).toBe('./bareflow/');
    expect((await request('/')).headers.get('content-type')).toContain('text/html');
  });

  const intercepting = (operator) => ({
    intercept: (context, next) =>
      next.handle().pipe(operator(context.switchToHttp().getResponse())),
  });
  const bound = (operator) => ({
    prepare: (app) => app.useGlobalInterceptors(intercepting(operator)),
  });
  const mark = (response) => response.header('x-status', String(response.statusCode));

  it.each([
    ['in tap', bound((response) => tap(() => mark(response)))],
    ['in finalize', bound((response) => finalize(() => mark(response)))],
    [
      'after a wait',
      bound((response) => concatMap(() => nextTurn().then(() => void mark(response)))),
    ],
    [
      'and is request-scoped',
      {
        metadata: {
          providers: [
            {
              provide: APP_INTERCEPTOR,
              scope: Scope.REQUEST,
              useClass: class Marking {
                intercept = intercepting((response) => tap(() => mark(response))).intercept;
              },
            },
          ],
        },
      },
    ],
  ])('waits for an interceptor that sets a header %s', async (_how, setup) => {
    const { post, get, request, logs } = await serve(platform, setup);
    const started = await post('flows/echo/runs', { text: 'hi' });
    const events = await get(`runs/${started.body.runId}/events`);
    const answers = [started, events, await get('runs'), await request(''), await request('/')];
    expect(answers.map(({ headers }) => headers.get('x-status')).join()).toBe(
      '202,200,200,302,200',
    );
    expect(eventsIn(events.text).at(-1).name).toBe('end');
    expect((await get('runs/none')).body.code).toBe('RUN_NOT_FOUND');
    expect(logs.join()).not.toContain('failed');
  });

  it("keeps its body and its ban on caching, and leaves the app's routes to the interceptor", async () => {
    const { get, origin } = await serve(platform, {
      metadata: { controllers: [Own] },
      ...bound((response) =>
        map((data) => {
          response.header('cache-control', 'public');
          return { data };
        }),
      ),
    });
    const { body, headers } = await get('meta');
    expect([body, headers.get('cache-control')]).toEqual([{ readOnly: false }, 'no-store']);
    expect(await (await postOwn(origin)).json()).toEqual({ data: { a: 1 } });
  });

  it('acknowledges a stored start even if an interceptor then fails', async () => {
    const { post, runs, logs } = await serve(
      platform,
      bound(() => map((result) => result.items)),
    );
    const { status, body } = await post('flows/echo/runs', {});
    expect(status).toBe(202);
    expect(await runs.get(body.runId)).toMatchObject({ flowName: 'echo' });
    expect(logs.join()).toContain("reading 'items'");
  });

  it('lets an interceptor give up on a handler', async () => {
    const giveUp = () =>
      mergeWith(from(nextTurn().then(() => Promise.reject(new RequestTimeoutException()))));
    const { post } = await serve(platform, bound(giveUp));
    expect((await post('flows/approval/runs?wait=30', {})).status).toBe(408);
  });

  it('names the query parameters that it ignored, on every route', async () => {
    const { get, post } = await serve(platform);
    const named = ({ body, headers }) => [
      body?.ignoredParameters,
      headers.get('bareflow-ignored-parameters'),
    ];
    const started = await post('flows/echo/runs?wait=5&tenant=B', {});
    const run = `runs/${started.body.runId}`;
    expect(named(started)).toEqual([['tenant'], 'tenant']);
    for (const path of ['meta', 'flows', 'flows/echo', 'runs', run, 'runs/none']) {
      expect(named(await get(`${path}?tenant=B`))).toEqual([['tenant'], 'tenant']);
      expect(named(await get(path))).toEqual([undefined, null]);
    }
    for (const path of [`${run}/export`, `${run}/events`]) {
      expect(named(await get(`${path}?tenant=B`))).toEqual([undefined, 'tenant']);
    }
    expect(named(await get('runs?flow=echo&status=completed&from=0&to=9&limit=1&cursor='))).toEqual(
      [undefined, null],
    );

    const odd = await get('runs?token=SECRET&token=2&limit=1&a%0D%0Ab,%E2%98%83&wait=1');
    expect(named(odd)).toEqual([
      ['token', 'a\r\nb,☃', 'wait'],
      'token, a%0D%0Ab%2C%E2%98%83, wait',
    ]);
    expect(odd.body.runs).toHaveLength(1);
    expect(odd.text).not.toContain('SECRET');

    const many = Array.from({ length: 500 }, (_, index) => `name${index}`);
    const [inBody, inHeader] = named(await get(`runs?${many.join('&')}`));
    expect(inBody).toEqual(many);
    expect(inHeader).toMatch(/^(name\d+, )+\(truncated\)$/);
    expect(inHeader.length).toBeLessThanOrEqual(1024);
  });
});
