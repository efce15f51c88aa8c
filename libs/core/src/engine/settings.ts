import type { Clock, FlowDefinitionResolver, FlowEngineEventListener } from '../contracts.js';
import type { ListenerErrorHandler, StepEvaluator, StepInvoker } from '../contracts.js';
import type { InvokeDirect } from '../journal/direct-invoker.js';
import type { RateLimiters } from '../journal/rate-limiter.js';
import type { FlowDefinition } from '../language/definition.js';
import type { CompiledFlow, InputCheck } from '../language/node.js';
import type { NearestName } from '../language/validators.js';
import type { ValuePolicy } from '../values/frozen-copy.js';
import type { Mask } from '../values/serialize.js';

/** The timers of one run's calls. */
export interface TimerPool {
  /** As `Platform.startTimer`. Each timer needs a `callback` of its own. */
  start(millis: number, callback: () => void): () => void;
  /** Lets go of what was kept for later timers. Those that are running still fire. */
  close(): void;
}

/** What the core takes from Node and from libraries, neither of which it imports. */
export interface Platform {
  /** The SHA-256 of the text's UTF-8 bytes, in hexadecimal. */
  sha256(text: string): string;
  /** The same with one character for each byte, which is quicker to make than a buffer. */
  sha256Bytes(text: string): string;
  /** A timer on a `Clock`. After the function that it gives is called, `callback` never is. */
  startTimer(clock: Clock, millis: number, callback: () => void): () => void;
  /** False for a test's clock. */
  isRealTime(clock: Clock): boolean;
  createTimerPool(clock: Clock): TimerPool;
  /** Resolves after timers and I/O have had a turn. */
  nextTurn(): Promise<void>;
  readonly nearestName: NearestName;
  /** What to tell someone who wrote an unknown name. */
  suggestName(name: string, candidates: Iterable<string>): string;
}

/** What the runtime adds to the core. A flow's key that nothing honours is refused. */
export interface Extensions {
  /** Used in place of the invoker's `invoke`, to which it has to be equivalent. */
  readonly invokeDirect?: InvokeDirect;
  /** Honours `inputSchema`. Throws if the schema itself is wrong. */
  readonly compileInputSchema?: (definition: FlowDefinition) => InputCheck;
  /** Honours `sensitive` for a flow and its sub-flows. The answer makes one mask for each run. */
  readonly compileMask?: (flows: readonly CompiledFlow[]) => () => Mask;
}

/** An engine's options, checked and with their defaults. */
export interface Settings extends ValuePolicy, Extensions {
  readonly platform: Platform;
  readonly invoker: StepInvoker;
  readonly evaluator: StepEvaluator;
  readonly evaluators: ReadonlyMap<string, StepEvaluator>;
  readonly flows: FlowDefinitionResolver | undefined;
  readonly listener: FlowEngineEventListener | undefined;
  readonly onListenerError: ListenerErrorHandler | undefined;
  readonly clock: Clock;
  readonly generateRunId: () => string;
  readonly cancelGraceMillis: number;
  /** An app that has a store replaces them with the store's. */
  rateLimiters: RateLimiters;
}
