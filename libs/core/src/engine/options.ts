import type {
  Clock,
  FlowDefinitionResolver,
  FlowEngineEventListener,
  ListenerErrorHandler,
  StepEvaluator,
  StepInvoker,
  ValueType,
} from '../contracts.js';
import type { FlowDefinition } from '../definition/definition.js';
import { DefaultStepEvaluator } from '../evaluators/flat.js';
import { PathStepEvaluator } from '../evaluators/path.js';
import { randomId, systemClock } from '../host.js';
import { refuseUnknownOptions } from '../known-options.js';
import { resolveLimits, wholeNumberOption, type Limits } from '../limits.js';
import type { ValuePolicy } from '../values/capture.js';
import { describeValue, type DataRecord } from '../values/data.js';
import type { Mask } from '../values/show.js';
import { admitId } from './admit.js';

export interface FlowEngineOptions {
  readonly invoker: StepInvoker;
  /** For flows that name none. Default: `flat`. */
  readonly evaluator?: StepEvaluator;
  /** What a flow's `evaluator` key can name, besides `flat` and `path`. */
  readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
  /** Where `flow:` steps find their flows. */
  readonly flows?: FlowDefinitionResolver;
  readonly listener?: FlowEngineEventListener;
  /** Default: the error is dropped. */
  readonly onListenerError?: ListenerErrorHandler;
  /** Default: the system's. */
  readonly clock?: Clock;
  /** Default: a random UUID. */
  readonly generateRunId?: () => string;
  readonly valueTypes?: readonly ValueType[];
  /** How long undoing waits for an aborted call that is still running. Default: 5000. */
  readonly cancelGraceMillis?: number;
  readonly limits?: Partial<Limits>;
}

const ENGINE_OPTIONS = [
  'invoker',
  'evaluator',
  'evaluators',
  'flows',
  'listener',
  'onListenerError',
  'clock',
  'generateRunId',
  'valueTypes',
  'cancelGraceMillis',
  'limits',
] satisfies (keyof FlowEngineOptions)[];

export interface RunOptions {
  readonly runId?: string;
  /** Aborting it cancels the run. */
  readonly signal?: AbortSignal;
  /** Data that reaches every call as `call.attributes`. */
  readonly attributes?: DataRecord;
  /** The request that the run belongs to. The engine only carries it. */
  readonly request?: object;
}

export const RUN_OPTIONS = [
  'runId',
  'signal',
  'attributes',
  'request',
] satisfies (keyof RunOptions)[];

export interface EvaluatedFlow {
  readonly definition: FlowDefinition;
  readonly evaluator: StepEvaluator;
}

/** Throws a `BusinessException` with the code `INVALID_INPUT`. */
export type InputCheck = (input: DataRecord) => void;

/** What the runtime adds to the core. Without one, its key is refused. */
export interface Extensions {
  /** Honours `inputSchema`. Throws if the schema itself is wrong. */
  readonly compileInputSchema?: (definition: FlowDefinition) => InputCheck;
  /** Honours `sensitive` for a flow and its sub-flows. The answer makes one mask for each run. */
  readonly compileMask?: (flows: readonly EvaluatedFlow[]) => () => Mask;
}

export const EXTENSIONS = Symbol('extensions');

export interface Settings extends ValuePolicy, Extensions {
  readonly invoker: StepInvoker;
  readonly evaluator: StepEvaluator;
  readonly evaluators: ReadonlyMap<string, StepEvaluator>;
  readonly flows: FlowDefinitionResolver | undefined;
  readonly listener: FlowEngineEventListener | undefined;
  readonly onListenerError: ListenerErrorHandler | undefined;
  readonly clock: Clock;
  readonly generateRunId: () => string;
  readonly cancelGraceMillis: number;
}

/** Checks that an option implements its contract, so that a slip shows before any run. */
export function requireMethods(option: string, value: unknown, ...methods: string[]): void {
  if (methods.every((method) => typeof (value as DataRecord | null)?.[method] === 'function')) {
    return;
  }
  const wanted = methods.map((method) => `${method}()`).join(' and ');
  throw new TypeError(
    `The option ${option} must be an object with ${wanted}, but is ${describeValue(value)}`,
  );
}

function checkValueTypes(valueTypes: readonly ValueType[]): void {
  if (!Array.isArray(valueTypes as unknown)) {
    throw new TypeError(
      `The option valueTypes must be a list, but is ${describeValue(valueTypes)}`,
    );
  }
  for (const [index, each] of valueTypes.entries()) {
    const option = `valueTypes[${index}]`;
    requireMethods(option, each, 'type', 'toData', 'fromData');
    if (typeof each.name === 'string' && valueTypes.findIndex(sameName(each)) === index) continue;
    throw new TypeError(`${option}.name must be unique text, but is ${describeValue(each.name)}`);
  }
}
const sameName = (one: ValueType) => (other: ValueType) => one.name === other.name;

export function resolveSettings(
  options: FlowEngineOptions & { readonly [EXTENSIONS]?: Extensions },
): Settings {
  requireMethods('invoker', options?.invoker, 'invoke');
  refuseUnknownOptions('The engine', options, ENGINE_OPTIONS);
  const flat = new DefaultStepEvaluator();
  const { evaluator = flat, clock = systemClock, valueTypes = [], flows, listener } = options;
  const evaluators = new Map<string, StepEvaluator>(
    Object.entries({ flat, path: new PathStepEvaluator(), ...options.evaluators }),
  );
  requireMethods('evaluator', evaluator, 'evaluateInput', 'evaluateOutput');
  for (const [name, each] of evaluators) {
    requireMethods(`evaluators.${name}`, each, 'evaluateInput', 'evaluateOutput');
  }
  requireMethods('clock', clock, 'now', 'sleep');
  if (flows) requireMethods('flows', flows, 'resolve');
  if (listener) requireMethods('listener', listener, 'onEvent');
  for (const name of ['onListenerError', 'generateRunId'] as const) {
    const value = options[name];
    if (value === undefined || typeof value === 'function') continue;
    throw new TypeError(`The option ${name} must be a function, but is ${describeValue(value)}`);
  }
  checkValueTypes(valueTypes);
  const { generateRunId } = options;

  return {
    ...options[EXTENSIONS],
    invoker: options.invoker,
    evaluator,
    evaluators,
    flows,
    listener,
    onListenerError: options.onListenerError,
    clock,
    generateRunId: generateRunId ? () => admitId('generateRunId()', generateRunId()) : randomId,
    valueTypes,
    cancelGraceMillis: wholeNumberOption('cancelGraceMillis', options.cancelGraceMillis ?? 5000, 0),
    limits: resolveLimits(options.limits),
  };
}
