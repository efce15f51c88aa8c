import { ContextIdFactory, type ContextId, type ModuleRef } from '@nestjs/core';
import type { StepCall } from '../../libs/core/src/index.js';
import { originOf } from '../../libs/core/src/internal.js';
import { requestKey } from '../requests.js';

export interface RunContext {
  readonly id: ContextId;
  /** The operations of the scoped step modules that were asked for, by module name. */
  readonly modules: Map<string, Promise<object>>;
}

/** Gives each run its DI context. Keys are weak, so a context goes when its run or request does. */
export class RunContexts {
  /** By run, and by request or its id for the runs that share one. */
  readonly #contexts = new WeakMap<object, RunContext>();

  of(call: StepCall, moduleRef: ModuleRef): RunContext {
    const origin = originOf(call);
    if (!origin) {
      // A new context would silently separate the step from its request and its transaction.
      throw new TypeError(
        'A request-scoped or transient step needs the call object that the engine made. An invoker must pass it on, not a copy of it',
      );
    }
    let context = this.#contexts.get(origin);
    if (!context) {
      const { request } = origin;
      context = request
        ? this.#ofRequest(request, moduleRef)
        : { id: ContextIdFactory.create(), modules: new Map() };
      this.#contexts.set(origin, context);
    }
    return context;
  }

  #ofRequest(request: object, moduleRef: ModuleRef): RunContext {
    // Nest remembers a request's id only once it has made something request-scoped for it. Until then
    // each call gives a new one. That can change between two runs, in two fields of a GraphQL query.
    const id = contextIdOf(request);
    const key = contextIdOf(request) === id ? id : requestKey(request);
    let context = this.#contexts.get(key);
    if (!context) {
      // Unless Nest keeps the id on the request itself, it has not registered that as REQUEST.
      if (key !== id || ContextIdFactory.getByRequest(request) !== id) {
        moduleRef.registerRequestByContextId(Object.assign(request, id.payload), id);
      }
      context = { id, modules: new Map() };
      this.#contexts.set(key, context);
    }
    return context;
  }
}

/** Scoped middleware leaves the id on Node's request, which a GraphQL context has in or under `req`. */
function contextIdOf(request: object): ContextId {
  const raw = (request as { req?: { raw?: unknown } }).req?.raw;
  const holder: object = raw ? Object.create(request, { raw: { value: raw } }) : request;
  return ContextIdFactory.getByRequest(holder, ['raw', 'req']);
}
