// The engine is made before the app's providers, so it gets objects that forward to them.
import type {
  Clock,
  FlowDefinitionResolver,
  FlowEngineEventListener,
  FlowEvent,
  StepEvaluator,
  StepInvoker,
} from '../../libs/core/src/index.js';
import type { InvokeDirect } from '../../libs/core/src/internal.js';
import type { FlowEngineOptions } from '../../libs/platform/src/index.js';
import { DefaultStepInvoker } from '../../libs/runtime/src/index.js';
import type { EventHub } from '../stream/event-hub.js';
import { listenerErrorReporter } from '../stream/listener-errors.js';
import type { Booted, FlowBoot } from './boot.js';
import type { Contracts } from './contracts.js';
import type { BareFlowOptions } from './options.js';
import { isProvider, type Provided } from './provided.js';

/** Synchronous once booted. */
function whenBooted<Value>(boot: FlowBoot, use: (booted: Booted) => Value | Promise<Value>) {
  return boot.booted ? use(boot.booted) : boot.ready().then(use);
}

function requireBooted(boot: FlowBoot, what: string): Booted {
  if (boot.booted) return boot.booted;
  throw new Error(`${what} is not ready until the app is initialised. Await app.init() first`);
}

export function forwardFlows(boot: FlowBoot, options: BareFlowOptions): FlowDefinitionResolver {
  const names = () => {
    const { ownFlows, contracts } = requireBooted(boot, 'The list of flows');
    return [...ownFlows.names(), ...(contracts.flows?.names?.() ?? [])];
  };
  return {
    resolve: (name) =>
      whenBooted(
        boot,
        ({ ownFlows, contracts }) => ownFlows.resolve(name) ?? contracts.flows?.resolve(name),
      ),
    get names() {
      return Array.isArray(options.flows) || boot.booted?.contracts.flows?.names
        ? names
        : undefined;
    },
  };
}

export class InvokerForwarder implements StepInvoker {
  readonly invoke: StepInvoker['invoke'];
  readonly #boot: FlowBoot;

  constructor(boot: FlowBoot) {
    this.#boot = boot;
    this.invoke = (module, operation, input, call) =>
      boot.booted
        ? boot.booted.invoker.invoke(module, operation, input, call)
        : boot.ready().then(({ invoker }) => invoker.invoke(module, operation, input, call));
  }

  /** The forwarder is a provider too, so a test may replace it, or its `invoke`. */
  static invokeDirectOf(invoker: StepInvoker): InvokeDirect | undefined {
    if (!(#boot in invoker)) return undefined;
    const { invoke } = invoker;
    let direct: InvokeDirect | undefined;
    return (module, operation, input, call, receiver) => {
      const { booted } = invoker.#boot;
      direct ??= booted && DefaultStepInvoker.invokeDirectOf(booted.invoker);
      return direct && invoker.invoke === invoke
        ? direct(module, operation, input, call, receiver)
        : invoker.invoke(module, operation, input, call);
    };
  }
}

function forwardEvaluator(
  boot: FlowBoot,
  given: Provided<StepEvaluator>,
  pick: (contracts: Contracts) => StepEvaluator | undefined,
): StepEvaluator {
  if (!isProvider(given)) return given as StepEvaluator;
  const target = () => pick(requireBooted(boot, 'An evaluator given as a provider').contracts)!;
  return {
    evaluateInput: (mapping, context) => target().evaluateInput(mapping, context),
    evaluateOutput: (mapping, output, context) => target().evaluateOutput(mapping, output, context),
    get references() {
      const evaluator = boot.booted && target();
      return evaluator?.references?.bind(evaluator);
    },
  };
}

function forwardClock(boot: FlowBoot, given: Provided<Clock> | undefined): Clock | undefined {
  if (!isProvider(given)) return given as Clock | undefined;
  const target = () => requireBooted(boot, 'A clock given as a provider').contracts.clock!;
  return { now: () => target().now(), sleep: (millis, signal) => target().sleep(millis, signal) };
}

/** A class, because V8 is slow to read a getter of an object literal, and each step reads this one. */
class ListenerForwarder implements FlowEngineEventListener {
  constructor(
    private readonly boot: FlowBoot,
    private readonly hub: EventHub,
  ) {}

  get idle(): boolean {
    return (this.boot.booted?.listener ?? this.hub).idle === true;
  }

  onEvent(event: FlowEvent): unknown {
    return (this.boot.booted?.listener ?? this.hub).onEvent(event);
  }
}

export function engineOptionsOf(
  options: BareFlowOptions,
  boot: FlowBoot,
  { hub, flows, invoker }: { hub: EventHub; flows: FlowDefinitionResolver; invoker: StepInvoker },
): FlowEngineOptions {
  const { evaluator, valueTypes, limits, cancelGraceMillis, generateRunId } = options;
  const evaluators = Object.entries(options.evaluators ?? {}).map(([name, each]) => [
    name,
    forwardEvaluator(boot, each, (contracts) => contracts.evaluators.get(name)),
  ]);
  return {
    invoker,
    flows,
    evaluator:
      evaluator === undefined
        ? undefined
        : forwardEvaluator(boot, evaluator, (contracts) => contracts.evaluator),
    evaluators: Object.fromEntries(evaluators),
    clock: forwardClock(boot, options.clock),
    listener: new ListenerForwarder(boot, hub),
    onListenerError: listenerErrorReporter(options.onListenerError),
    valueTypes,
    limits,
    cancelGraceMillis,
    generateRunId,
  };
}
