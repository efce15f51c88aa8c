import { FlowDefinitionException } from '../../core/src/index.js';
import type {
  DataRecord,
  FlowDefinition,
  FlowDefinitionResolver,
  FlowResult,
} from '../../core/src/index.js';
import type { FlowEngine, FlowEngineOptions, RunOptions } from '../../platform/src/index.js';
import { describeValue } from '../../core/src/internal.js';
import { requireMethods, suggestName } from '../../platform/src/internal.js';
import { createEngine } from './create-engine.js';
import { loadFlows, type AnyFlowSource } from './sources/load-flows.js';
import { isThenable } from './thenable.js';
import type { FlowArguments, FlowName, FlowOutput } from './flow-registry.js';

type Flows = FlowDefinitionResolver | readonly AnyFlowSource[];

/** The flows, with either the options for a new engine or an engine that exists. */
export type FlowExecutorOptions = { readonly flows: Flows } & (
  | (Omit<FlowEngineOptions, 'flows'> & { readonly engine?: undefined })
  | { readonly engine: FlowEngine }
);

function hasEngine(
  options: FlowExecutorOptions,
): options is FlowExecutorOptions & { readonly engine: FlowEngine } {
  return options?.engine !== undefined;
}

function toResolver(flows: Flows, limits: FlowEngineOptions['limits']): FlowDefinitionResolver {
  if (Array.isArray(flows)) return loadFlows(flows, { limits });
  if (typeof (flows as FlowDefinitionResolver | undefined)?.resolve === 'function') {
    return flows as FlowDefinitionResolver;
  }
  throw new TypeError(
    'The option flows must be a list of folders, files and definitions, or an object with ' +
      `resolve(), but is ${describeValue(flows)}`,
  );
}

/** Runs flows by name. It keeps nothing about a run, so one executor serves any number at once. */
export class FlowExecutor {
  readonly #flows: FlowDefinitionResolver;
  readonly #engine: FlowEngine;

  constructor(options: FlowExecutorOptions) {
    if (!hasEngine(options)) {
      this.#flows = toResolver(options?.flows, options?.limits);
      this.#engine = createEngine({ ...options, flows: this.#flows });
      return;
    }
    const { engine, flows, ...others } = options;
    const [unused] = Object.entries(others).find(([, value]) => value !== undefined) ?? [];
    if (unused !== undefined) {
      throw new TypeError(
        `The option ${unused} has no effect beside engine: give it to the engine`,
      );
    }
    requireMethods('engine', engine, 'execute');
    const limits = Array.isArray(flows) ? engine.bareflowInterpreter.settings.limits : undefined;
    this.#flows = toResolver(flows, limits);
    this.#engine = engine;
  }

  /** Settles as `FlowEngine.execute` does. An unknown name is a `FlowDefinitionException`. */
  execute<Name extends FlowName>(
    flowName: Name,
    ...rest: FlowArguments<Name, RunOptions>
  ): Promise<FlowResult<FlowOutput<Name>>>;
  execute(flowName: string, input?: object, options?: RunOptions): Promise<FlowResult> {
    try {
      if (typeof flowName !== 'string') {
        throw new TypeError(`A flow's name must be text, but is ${describeValue(flowName)}`);
      }
      const found = this.#flows.resolve(flowName);
      return isThenable(found)
        ? Promise.resolve(found).then((definition) =>
            this.#run(flowName, definition, input, options),
          )
        : this.#run(flowName, found, input, options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #run(
    flowName: string,
    definition: FlowDefinition | undefined,
    input: object | undefined,
    options: RunOptions | undefined,
  ): Promise<FlowResult> {
    if (definition) return this.#engine.execute(definition, input as DataRecord, options);
    throw unknownFlow(flowName, this.#flows);
  }
}

export function unknownFlow(name: string, flows: FlowDefinitionResolver): FlowDefinitionException {
  const names = flows.names?.();
  return new FlowDefinitionException([
    {
      severity: 'error',
      code: 'unknown-flow',
      message: `There is no flow ${JSON.stringify(name)}`,
      ...(names && { suggestion: suggestName(String(name), names) }),
    },
  ]);
}
