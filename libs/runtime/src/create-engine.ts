import { FlowEngine, type FlowEngineOptions } from '../../platform/src/index.js';
import { DefaultStepInvoker } from './modules/step-invoker.js';
import { compileInputSchema } from './schema/input-schema.js';
import { compileMask } from './secrets/secret-keys.js';

/** Makes an engine that also validates `inputSchema` and masks `sensitive` keys. */
export function createEngine(
  options: FlowEngineOptions,
  invokeDirect = DefaultStepInvoker.invokeDirectOf(options.invoker),
): FlowEngine {
  return new FlowEngine(options, { compileInputSchema, compileMask, invokeDirect });
}
