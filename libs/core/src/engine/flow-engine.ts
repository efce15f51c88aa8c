import type { FlowDefinition } from '../definition/definition.js';
import type { FlowResult } from '../trace/result.js';
import { Interpreter } from './interpreter.js';
import { resolveSettings, type FlowEngineOptions, type RunOptions } from './options.js';

const INTERPRETER = Symbol.for('bareflow.interpreter');

/** Runs flow definitions in this process. It holds no state of any run, so one can be shared. */
export class FlowEngine {
  /** @internal */
  declare readonly [INTERPRETER]: Interpreter;

  constructor(options: FlowEngineOptions) {
    Object.defineProperty(this, INTERPRETER, { value: new Interpreter(resolveSettings(options)) });
  }

  /**
   * Resolves when the run completes. Rejects with `FlowFailedException` or
   * `FlowCancelledException`, which hold the result; or, when no run could start, with
   * `FlowDefinitionException` or a `BusinessException` whose code is `INVALID_INPUT`.
   */
  execute(definition: FlowDefinition, input?: object, options?: RunOptions): Promise<FlowResult> {
    return this[INTERPRETER].execute(definition, input, options ?? {});
  }
}

export function interpreterOf(engine: FlowEngine): Interpreter {
  return engine[INTERPRETER];
}
