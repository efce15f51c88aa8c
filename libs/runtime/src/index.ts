export { CompositeFlowEngineEventListener } from './composite-listener.js';
export { FlowExecutor, type FlowExecutorOptions } from './flow-executor.js';
export { JsonLogFormatter, KeyValueLogFormatter, type LogFormatter } from './logging/formatters.js';
export type { LogLevel } from './logging/levels.js';
export { LoggingAdapter, type LoggingOptions } from './logging/logging-adapter.js';
export { DefaultModuleResolver } from './modules/module-resolver.js';
export type { HealthProbe, ModuleResolver, OperationInfo } from './modules/module-resolver.js';
export { DefaultStepInvoker } from './modules/step-invoker.js';
export type { ErrorClassifier } from './modules/wrap-error.js';
export { FlowYamlParser, type FlowParser } from './parser/flow-parser.js';
export { loadFlows, type FlowSource } from './sources/load-flows.js';
export {
  FlowVerifier,
  type FlowVerifierOptions,
  type Verification,
} from './verifier/flow-verifier.js';
export type { ProbeResult } from './verifier/probes.js';
export type { FlowInput, FlowName, FlowOutput } from './types/registry.js';
