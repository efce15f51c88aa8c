import { FlowEngine, type FlowEngineOptions } from '../../platform/src/index.js';
import type { Extensions } from '../../core/src/internal.js';
import { compileInputSchema } from './schema/input-schema.js';
import { compileMask } from './secrets/secret-keys.js';

const extensions: Extensions = { compileInputSchema, compileMask };

/** Makes an engine that also validates `inputSchema` and masks `sensitive` keys. */
export function createEngine(options: FlowEngineOptions): FlowEngine {
  return new FlowEngine(options, extensions);
}
