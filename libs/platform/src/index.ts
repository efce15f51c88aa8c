export type { FlowEngineOptions, RunOptions } from './engine-options.js';
export { FlowEngine } from './flow-engine.js';
