// All that differs between Express and Fastify before a request reaches its handler.
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { takeBody } from './body.js';
import { rawRequest, type HttpRequest } from './exchange.js';

type Next = (error?: unknown) => void;

interface ExpressApp {
  readonly router: { readonly stack: unknown[] };
  post(
    paths: string[],
    handler: (request: HttpRequest, response: unknown, next: Next) => void,
  ): void;
}

type FastifyRequest = HttpRequest & { readonly routeOptions: { readonly url?: string } };

interface FastifyApp {
  addHook(
    name: 'preParsing',
    hook: (request: FastifyRequest, reply: unknown, payload: Readable, done: Next) => void,
  ): void;
  addHook(
    name: 'preValidation',
    hook: (request: FastifyRequest, reply: unknown, done: Next) => void,
  ): void;
}

function onExpress(app: ExpressApp, paths: string[], most: number): void {
  app.post(paths, (request, _response, next) => {
    const raw = rawRequest(request);
    if (raw.readableEnded || request.body !== undefined) next();
    else takeBody(request, raw, most).then(() => next(), next);
  });
  // The app's parsers are in place by now. They pass over a request that has been read.
  app.router.stack.unshift(app.router.stack.pop());
}

const BODY_HEADERS = ['content-type', 'content-length', 'transfer-encoding'];

/** Fastify parses whatever announces a body, so those headers are hidden for just that step. */
function onFastify(app: FastifyApp, paths: string[], most: number): void {
  const hidden = new WeakMap<object, IncomingHttpHeaders>();
  app.addHook('preParsing', (request, _reply, payload, done) => {
    if (request.method !== 'POST' || !paths.includes(request.routeOptions.url ?? '')) return done();
    takeBody(request, payload, most).then(() => {
      const { headers } = rawRequest(request);
      hidden.set(request, { ...headers });
      for (const name of BODY_HEADERS) delete headers[name];
      done();
    }, done);
  });
  app.addHook('preValidation', (request, _reply, done) => {
    Object.assign(rawRequest(request).headers, hidden.get(request));
    done();
  });
}

/** Has the bodies of these POST routes read by the API's rules rather than by the app's. */
export function takeBodiesAt(adapter: AbstractHttpAdapter, paths: string[], most: number): void {
  if (adapter.getType() === 'fastify') onFastify(adapter.getInstance<FastifyApp>(), paths, most);
  else if (adapter.getType() === 'express')
    onExpress(adapter.getInstance<ExpressApp>(), paths, most);
}
