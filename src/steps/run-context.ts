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
  readonly #contexts = new WeakMap<object, RunContext>();

  of(call: StepCall, moduleRef: ModuleRef): RunContext {
    const origin = originOf(call);
    if (!origin) {
      // A new context would silently separate the step from its request and its transaction.
      throw new TypeError(
        'A request-scoped or transient step needs the call object that the engine made. An invoker must pass it on, not a copy of it',
      );
    }
    const { request } = origin;
    const key = request ? requestKey(request) : origin;
    let context = this.#contexts.get(key);
    if (!context) {
      const id = request ? contextIdOf(request, moduleRef) : ContextIdFactory.create();
      context = { id, modules: new Map() };
      this.#contexts.set(key, context);
    }
    return context;
  }
}

function contextIdOf(request: object, moduleRef: ModuleRef): ContextId {
  const id = ContextIdFactory.getByRequest(request);
  // Nest remembers a request's id only on a request-scoped route. Elsewhere each call gives a new
  // one, and nothing is registered as REQUEST yet.
  if (ContextIdFactory.getByRequest(request) !== id) {
    moduleRef.registerRequestByContextId(Object.assign(request, id.payload), id);
  }
  return id;
}
