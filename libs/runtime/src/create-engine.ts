import { FlowEngine, type FlowEngineOptions } from '../../core/src/index.js';
import { EXTENSIONS, type Extensions } from '../../core/src/internal.js';
import { compileInputSchema } from './schema/input-schema.js';
import { compileMask } from './secrets/run-mask.js';

const extensions: Extensions = { compileInputSchema, compileMask };

/** The one place that makes a fully configured engine. */
export function createEngine(options: FlowEngineOptions): FlowEngine {
  const extended = { ...options, [EXTENSIONS]: extensions };
  return new FlowEngine(extended);
}
