import type { ModulesContainer } from '@nestjs/core';
import type { Diagnostic, FlowEventType } from '../../libs/core/src/index.js';
import {
  controllersOf,
  describeProvider,
  isSingleton,
  prototypeOf,
  providersOf,
} from '../container.js';
import { MethodMetadata } from '../method-metadata.js';
import { setupError } from '../setup-error.js';
import { checkEventTypes } from './event-types.js';
import type { FlowEvents } from './flow-events.js';

const handlerMetadata = new MethodMetadata<readonly FlowEventType[]>('OnFlowEvent');

/** Calls a singleton's method with each event of these types, or with every event if none is given. */
export function OnFlowEvent(...types: FlowEventType[]): MethodDecorator {
  checkEventTypes('@OnFlowEvent', types);
  return (target, key) => handlerMetadata.add(target, key, types);
}

export function subscribeHandlers(modules: ModulesContainer, events: FlowEvents): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const seen = new Set<unknown>();
  for (const wrapper of [...providersOf(modules), ...controllersOf(modules)]) {
    const handlers = wrapper.isAlias ? [] : handlerMetadata.of(prototypeOf(wrapper));
    if (handlers.length === 0) continue;
    if (!isSingleton(wrapper)) {
      const message = `${describeProvider(wrapper)} has an @OnFlowEvent method, but is request-scoped or transient, or depends on a request-scoped provider`;
      diagnostics.push(
        setupError(
          'scoped-listener',
          message,
          'Move the method to a singleton, or use FlowEvents.forRequest().',
        ),
      );
      continue;
    }
    const { instance } = wrapper;
    if (seen.has(instance)) continue;
    seen.add(instance);
    for (const [key, [first, ...others]] of handlers) {
      const stream = first ? events.ofType(first, ...others) : events.events$;
      stream.subscribe((event) => instance[key](event));
    }
  }
  return diagnostics;
}
