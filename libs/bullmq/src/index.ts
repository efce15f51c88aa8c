import type { FlowDispatcher } from '../../durable/src/index.js';
import { BullmqDispatcher } from './dispatcher.js';
import { resolveSettings, type BullmqDispatcherOptions } from './options.js';

export type { BullmqDispatcherOptions } from './options.js';

/** Spreads runs over a fleet with BullMQ, on PostgreSQL or Redis. Connects when the app starts. */
export function bullmqDispatcher(options: BullmqDispatcherOptions): FlowDispatcher {
  const settings = resolveSettings(options);
  return {
    name: `BullMQ on ${'postgres' in settings ? 'PostgreSQL' : 'Redis'}`,
    createDispatcher: () => new BullmqDispatcher(settings),
  };
}
