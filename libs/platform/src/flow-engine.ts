import type { AnyFlowDefinition, FlowDefinition, FlowResult } from '../../core/src/index.js';
import type { Extensions } from '../../core/src/internal.js';
import { resolveSettings, type FlowEngineOptions, type RunOptions } from './engine-options.js';
import { Interpreter } from './interpreter.js';

/** Runs flow definitions in this process. It holds no state of any run, so one can be shared. */
export class FlowEngine {
  /**
   * Named so that no field of a user's subclass collides with it.
   * @internal
   */
  declare readonly bareflowInterpreter: Interpreter;

  constructor(options: FlowEngineOptions);
  /** @internal */
  constructor(options: FlowEngineOptions, extensions: Extensions);
  constructor(options: FlowEngineOptions, extensions?: Extensions) {
    // Not enumerable, so that printing an engine does not print the whole app behind its invoker.
    const value = new Interpreter(resolveSettings(options, extensions));
    Object.defineProperty(this, 'bareflowInterpreter', { value });
  }

  /**
   * Resolves when the run completes. Rejects with `FlowFailedException` or
   * `FlowCancelledException`, which hold the result; or, when no run could start, with
   * `FlowDefinitionException` or a `BusinessException` whose code is `INVALID_INPUT`.
   */
  execute(
    definition: AnyFlowDefinition,
    input?: object,
    options?: RunOptions,
  ): Promise<FlowResult> {
    return this.bareflowInterpreter.execute(definition as FlowDefinition, input, options ?? {});
  }
}
