// What `REQUEST` is for a message of @nestjs/microservices. That package is never imported, so that
// an app without it loads and bundles: its metadata is read by key.
import { Inject, Injectable, Scope } from '@nestjs/common';
import type { ExecutionContext } from '@nestjs/common';
import { REQUEST, type ModulesContainer } from '@nestjs/core';
import { controllersOf, instantiateWith, isScopedPerRequest, prototypeOf } from '../container.js';
import { isObject } from '../requests.js';

/** The `RequestContext` of @nestjs/microservices. */
class Message {
  constructor(
    readonly pattern: unknown,
    readonly data: unknown,
    readonly context: unknown,
  ) {}

  getPattern(): unknown {
    return this.pattern;
  }

  getData(): unknown {
    return this.data;
  }

  getContext(): unknown {
    return this.context;
  }
}

const patternsOf = (handler: unknown): unknown[] | undefined =>
  typeof handler === 'function' ? Reflect.getMetadata('microservices:pattern', handler) : undefined;

/** The requests that Nest has made for scoped controllers, by `keyOf` their message. */
const scopedRequests = new WeakMap<object, Message>();

/** The payload comes first, because a custom transport may use one context for all its messages. */
const keyOf = (data: unknown, context: unknown) => [data, context].find(isObject);

/**
 * Nest keeps a scoped controller's request from its interceptors, which get only the payload and the
 * transport's context. This class is made in the same DI context, and notes the request for them.
 */
@Injectable({ scope: Scope.REQUEST })
class ScopedRequestRecorder {
  constructor(@Inject(REQUEST) request: Message | undefined) {
    // The controller may have HTTP routes too.
    if (typeof request?.getData !== 'function') return;
    const key = keyOf(request.data, request.context);
    if (key) scopedRequests.set(key, request);
  }
}

/** Leaves singleton and durable controllers alone, which a request-scoped dependency would change. */
export function recordScopedRequests(
  modules: ModulesContainer,
  flowHandlersOf: (prototype: object | undefined) => unknown[],
): void {
  for (const controller of controllersOf(modules)) {
    if (
      flowHandlersOf(prototypeOf(controller)).some(patternsOf) &&
      isScopedPerRequest(controller)
    ) {
      instantiateWith(controller, ScopedRequestRecorder);
    }
  }
}

/** Each transport has its own name for the pattern that a message came with. */
const PATTERN_GETTERS = ['getPattern', 'getTopic', 'getChannel', 'getSubject'];

function matchedPattern(patterns: readonly unknown[], context: unknown): unknown {
  if (patterns.length <= 1 || !isObject(context)) return patterns[0];
  const getters = context as Record<string, (() => unknown) | undefined>;
  const received = PATTERN_GETTERS.map((name) => getters[name]?.());
  return patterns.find((pattern) => received.includes(pattern)) ?? patterns[0];
}

/** Nest's own request if the controller is scoped, and otherwise one of the same form. */
export function messageOf(execution: ExecutionContext): object {
  const [data, context] = execution.getArgs<unknown[]>();
  const key = keyOf(data, context);
  const scoped = key && scopedRequests.get(key);
  if (scoped && Object.is(scoped.data, data) && scoped.context === context) return scoped;
  const pattern = matchedPattern(patternsOf(execution.getHandler()) ?? [], context);
  return new Message(pattern, data, context);
}
