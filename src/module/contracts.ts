import { Logger } from '@nestjs/common';
import type {
  Clock,
  FlowDefinitionResolver,
  FlowEngineEventListener,
  StepEvaluator,
  StepInvoker,
} from '../../libs/core/src/index.js';
import {
  DefaultStepInvoker,
  FlowYamlParser,
  LoggingAdapter,
} from '../../libs/runtime/src/index.js';
import type {
  FlowParser,
  FlowSource,
  LogFormatter,
  ModuleResolver,
} from '../../libs/runtime/src/index.js';
import type { BareFlowOptions, FlowLogger, LoggingOptions } from './options.js';
import type { ContractLoader, Provided } from './provided.js';

/** The replaceable parts that the options name, as instances, with defaults filled in. */
export interface Contracts {
  readonly sources: readonly FlowSource[];
  readonly flows: FlowDefinitionResolver | undefined;
  readonly moduleResolver: ModuleResolver;
  readonly invoker: StepInvoker;
  readonly parser: FlowParser;
  readonly listeners: readonly FlowEngineEventListener[];
  readonly clock: Clock | undefined;
  readonly evaluator: StepEvaluator | undefined;
  readonly evaluators: ReadonlyMap<string, StepEvaluator>;
}

const EVALUATOR_METHODS = ['evaluateInput', 'evaluateOutput'];

async function loadLogging({ level, formatter, logger }: LoggingOptions, loader: ContractLoader) {
  return new LoggingAdapter({
    level,
    formatter:
      formatter === undefined
        ? undefined
        : await loader.load<LogFormatter>('logging.formatter', formatter, 'format'),
    logger: await loader.load<FlowLogger>(
      'logging.logger',
      logger ?? new Logger('BareFlow'),
      'error',
      'warn',
    ),
  });
}

export async function loadContracts(
  options: BareFlowOptions,
  loader: ContractLoader,
  steps: ModuleResolver,
): Promise<Contracts> {
  const optional = <Contract>(
    name: string,
    given: Provided<Contract> | undefined,
    ...methods: string[]
  ) => (given === undefined ? undefined : loader.load<Contract>(name, given, ...methods));
  const { flows, logging, classifyError, limits } = options;

  const listeners: FlowEngineEventListener[] = [];
  if (logging) listeners.push(await loadLogging(logging === true ? {} : logging, loader));
  for (const [index, each] of (options.listeners ?? []).entries()) {
    listeners.push(
      await loader.load<FlowEngineEventListener>(`listeners[${index}]`, each, 'onEvent'),
    );
  }
  const evaluators = new Map<string, StepEvaluator>();
  for (const [name, each] of Object.entries(options.evaluators ?? {})) {
    evaluators.set(
      name,
      await loader.load<StepEvaluator>(`evaluators.${name}`, each, ...EVALUATOR_METHODS),
    );
  }
  const moduleResolver =
    (await optional<ModuleResolver>('moduleResolver', options.moduleResolver, 'resolve')) ?? steps;

  return {
    sources: Array.isArray(flows) ? flows : [],
    flows: Array.isArray(flows)
      ? undefined
      : await optional<FlowDefinitionResolver>(
          'flows',
          flows as Provided<FlowDefinitionResolver>,
          'resolve',
        ),
    moduleResolver,
    invoker:
      (await optional<StepInvoker>('invoker', options.invoker, 'invoke')) ??
      new DefaultStepInvoker(moduleResolver, { classifyError }),
    parser:
      (await optional<FlowParser>('parser', options.parser, 'parse')) ??
      new FlowYamlParser({ limits }),
    listeners,
    clock: await optional<Clock>('clock', options.clock, 'now', 'sleep'),
    evaluator: await optional<StepEvaluator>('evaluator', options.evaluator, ...EVALUATOR_METHODS),
    evaluators,
  };
}
