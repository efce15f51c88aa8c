export type {
  Clock,
  ContextView,
  FlowDefinitionResolver,
  FlowEngineEventListener,
  Reference,
  StepCall,
  StepEvaluator,
  StepInvoker,
  ValueType,
} from './contracts.js';
export type {
  FlowDefinition,
  Mapping,
  OnErrorDefinition,
  RetryPolicy,
  StepDefinition,
} from './definition/definition.js';
export { FlowDefinitionException, type Diagnostic } from './definition/diagnostic.js';
export { ExecutionContext } from './engine/context.js';
export { FlowEngine } from './engine/flow-engine.js';
export type { FlowEngineOptions, RunOptions } from './engine/options.js';
export { BusinessException, StepExecutionException, SystemException } from './errors.js';
export type { ErrorKind, FlowError } from './errors.js';
export { DefaultStepEvaluator } from './evaluators/flat.js';
export { PathStepEvaluator } from './evaluators/path.js';
export type { FlowEvent, FlowEventType } from './events.js';
export type { Limits } from './limits.js';
export { FlowCancelledException, FlowFailedException } from './run-errors.js';
export type { StepTraceEntry } from './trace/entry.js';
export type { CompensationError, FlowResult, FlowStatus } from './trace/result.js';
export type { StepTrace } from './trace/trace.js';

export type { DataRecord } from './values/data.js';
export { byReference } from './values/ownership.js';
