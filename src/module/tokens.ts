// For this package's other Nest modules. The root module provides them; no entry point exports them.

/** `BareFlowOptions`, checked. Contracts are as the app gave them, so some may be providers. */
export const FLOW_OPTIONS = Symbol('bareflow options');
/** A `FlowDefinitionResolver` over the flows of `forRoot` and every `forFeature`. */
export const FLOW_RESOLVER = Symbol('bareflow flow resolver');
/** The `StepInvoker` in use, inside every wrapper. */
export const STEP_INVOKER = Symbol('bareflow step invoker');
/** The `FlowEngineOptions` that `FlowEngine` was made with: its clock, evaluators, listener and so on. */
export const ENGINE_OPTIONS = Symbol('bareflow engine options');
