// All that differs between Express and Fastify before a request reaches its handler.
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { takeBody } from './body.js';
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

/** Without these, no parser takes a request to have a body. */
function dropBodyHeaders(request: HttpRequest): void {
  const { headers } = rawRequest(request);
  for (const name of ['content-type', 'content-length', 'transfer-encoding']) delete headers[name];
}

/** Node would otherwise read the rest of the body, to get at the next request. */
function hangUpAfter(response: HttpResponse): void {
  rawResponse(response).shouldKeepAlive = false;
}

function onExpress(app: ExpressApp, paths: string[], most: number): void {
  app.post(paths, (request, response, next) => {
    const raw = rawRequest(request);
    if (raw.readableEnded || request.body !== undefined) return next();
    takeBody(request, raw, most).then((isWhole) => {
      if (!isWhole) {
        dropBodyHeaders(request);
        hangUpAfter(response);
      }
      next();
    }, next);
  });
  // The app's parsers are in place by now. They pass over a request that has been read.
  app.router.stack.unshift(app.router.stack.pop());
}

/** Fastify parses whatever announces a body, so those headers are hidden for just that step. */
function onFastify(app: FastifyApp, paths: string[], most: number): void {
  const hidden = new WeakMap<object, IncomingHttpHeaders>();
  app.addHook('preParsing', (request, reply, payload, done) => {
    if (request.method !== 'POST' || !paths.includes(request.routeOptions.url ?? '')) return done();
    takeBody(request, payload, most).then((isWhole) => {
      hidden.set(request, { ...rawRequest(request).headers });
      dropBodyHeaders(request);
      if (!isWhole) hangUpAfter(reply);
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
