import { FlowEngine, type FlowEngineOptions } from '../../core/src/index.js';

/** The one place that makes a fully configured engine. */
export function createEngine(options: FlowEngineOptions): FlowEngine {
  return new FlowEngine(options);
}
