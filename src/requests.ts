import type { ServerResponse } from 'node:http';
import type { AbstractHttpAdapter } from '@nestjs/core';

/** Fastify wraps Node's request, and middleware sees only the inner one. This gives that one for both. */
export function requestKey(request: object): object {
  const { raw } = request as { raw?: unknown };
  return typeof raw === 'object' && raw !== null && 'httpVersion' in raw ? raw : request;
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
