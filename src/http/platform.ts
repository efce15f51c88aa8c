// All that differs between Express and Fastify before a request reaches its handler.
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { readBodyEarly } from './body.js';
import { rawRequest, rawResponse, type HttpRequest, type HttpResponse } from './exchange.js';

type Next = (error?: unknown) => void;

interface ExpressApp {
  readonly router: { readonly stack: unknown[] };
  post(
    paths: string[],
    handler: (request: HttpRequest, response: HttpResponse, next: Next) => void,
  ): void;
}

type FastifyRequest = HttpRequest & { readonly routeOptions: { readonly url?: string } };

interface FastifyApp {
  addHook(
    name: 'preParsing',
    hook: (request: FastifyRequest, reply: HttpResponse, payload: Readable, done: Next) => void,
  ): void;
  addHook(
    name: 'preValidation',
    hook: (request: FastifyRequest, reply: unknown, done: Next) => void,
  ): void;
}

/** Without these headers, a parser assumes that the request has no body. */
function dropBodyHeaders(request: HttpRequest): void {
  const { headers } = rawRequest(request);
  for (const name of ['content-type', 'content-length', 'transfer-encoding']) delete headers[name];
}

/** Node would otherwise read the rest of the body, to get at the next request. */
function closeConnectionAfter(response: HttpResponse): void {
  rawResponse(response).shouldKeepAlive = false;
}

function onExpress(app: ExpressApp, paths: string[], maxBytes: number): void {
  app.post(paths, (request, response, next) => {
    const raw = rawRequest(request);
    if (raw.readableEnded || request.body !== undefined) return next();
    readBodyEarly(request, raw, maxBytes).then((isComplete) => {
      if (!isComplete) {
        dropBodyHeaders(request);
        closeConnectionAfter(response);
      }
      // body-parser 2 sees that the stream has ended, but body-parser 1 looks only at this flag.
      Object.assign(request, { _body: true });
      next();
    }, next);
  });
  // Move the route ahead of the app's parsers, which skip a request that has been read.
  app.router.stack.unshift(app.router.stack.pop());
}

/** Fastify parses whatever announces a body, so those headers are hidden for just that step. */
function onFastify(app: FastifyApp, paths: string[], maxBytes: number): void {
  const hidden = new WeakMap<object, IncomingHttpHeaders>();
  app.addHook('preParsing', (request, reply, payload, done) => {
    if (request.method !== 'POST' || !paths.includes(request.routeOptions.url ?? '')) return done();
    readBodyEarly(request, payload, maxBytes).then((isComplete) => {
      hidden.set(request, { ...rawRequest(request).headers });
      dropBodyHeaders(request);
      if (!isComplete) closeConnectionAfter(reply);
      done();
    }, done);
  });
  app.addHook('preValidation', (request, _reply, done) => {
    Object.assign(rawRequest(request).headers, hidden.get(request));
    done();
  });
}

/** Makes the API, rather than the app's parsers, read the bodies of these POST routes. */
export function installBodyReader(
  adapter: AbstractHttpAdapter,
  paths: string[],
  maxBytes: number,
): void {
  if (adapter.getType() === 'fastify')
    onFastify(adapter.getInstance<FastifyApp>(), paths, maxBytes);
  else if (adapter.getType() === 'express')
    onExpress(adapter.getInstance<ExpressApp>(), paths, maxBytes);
}
