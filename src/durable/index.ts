export * from '../../libs/durable/src/index.js';
export { DurableFlowsModule } from './durable.module.js';
export type { DurableAsyncOptions, DurableOptionsFactory } from './durable.module.js';
