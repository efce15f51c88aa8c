import type { ServerResponse } from 'node:http';
import type { AbstractHttpAdapter } from '@nestjs/core';

export const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null;

/** Fastify wraps Node's request, and middleware sees only the inner one. This gives that one for both. */
export function requestKey(request: object): object {
  const { raw } = request as { raw?: unknown };
  return isObject(raw) && 'httpVersion' in raw ? raw : request;
}

const responses = new WeakMap<object, ServerResponse>();

/** Express links a request to its response. Fastify does not, so a hook notes the pair. */
export function trackResponses(adapter: AbstractHttpAdapter | undefined): void {
  if (adapter?.getType() !== 'fastify') return;
  type Hook = (request: { raw: object }, reply: { raw: ServerResponse }, done: () => void) => void;
  adapter
    .getInstance<{ addHook(name: 'onRequest', hook: Hook): void }>()
    .addHook('onRequest', (request, reply, done) => {
      responses.set(request.raw, reply.raw);
      done();
    });
}

/** `undefined` for a request that did not come through HTTP. */
export function responseOf(request: object): ServerResponse | undefined {
  const { res } = request as { res?: ServerResponse };
  return typeof res?.once === 'function' ? res : responses.get(requestKey(request));
}

/**
 * One object for all that a handler may call its request: a GraphQL context and its `req`, or a
 * message's `REQUEST` and its `@Ctx()`.
 */
export function eventSourceOf(request: object): object {
  const { req, getData, context } = request as Record<string, unknown>;
  if (typeof getData === 'function' && isObject(context)) return context;
  // Over a WebSocket, `req` has no response, and is shared by all the operations of the connection.
  return isObject(req) && responseOf(req) ? req : request;
}
