import type { FlowDefinition, Mapping } from './language/definition.js';
import type { FlowEvent } from './events.js';
import type { DataRecord } from './values/data.js';

/** A live, read-only view of a run's context. Every string is an ordinary key. */
export interface ContextView {
  /** `undefined` when the key is absent. */
  get(key: string): unknown;
  contains(key: string): boolean;
  /** A frozen record that never changes afterwards. It costs a copy of the context. */
  snapshot(): DataRecord;
}

/** A name that a mapping value reads. */
export interface Reference {
  /** The key that is looked up first: `order` in `${order.lines[0]}`. */
  readonly name: string;
  /** The keys and indexes that are followed from there. */
  readonly path: readonly (string | number)[];
  /** `either` is the raw output first, then the context. */
  readonly from: 'context' | 'output' | 'either';
}

/**
 * Turns a mapping into values.
 *
 * Both methods are synchronous and pure: the same arguments give the same answer, because a
 * durable run evaluates conditions again when it resumes. They change none of their arguments and
 * never evaluate a resolved value again. A throw fails the attempt.
 */
export interface StepEvaluator {
  evaluateInput(mapping: Mapping, context: ContextView): DataRecord;
  evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord;
  /**
   * The names that one value of a mapping reads. Without it, data flow cannot be verified and
   * secrets cannot be followed through mappings that rename them.
   */
  references?(value: unknown, side: 'input' | 'output'): readonly Reference[];
}

/** The caller's own transaction. `query` gives the rows, or an object that has them as `rows`. */
export interface Transaction {
  query(sql: string, params: string[]): unknown;
}

/** An operation's second argument. */
export interface StepCall {
  readonly runId: string;
  readonly flowName: string;
  readonly stepName: string;
  /** The step's place in the run, such as `ship/lines[3]/reserve`. */
  readonly path: string;
  readonly attempt: number;
  /** Aborted when the attempt times out, or the run is cancelled or passes its deadline. */
  readonly signal: AbortSignal;
  /**
   * 36 characters in the form of a UUID. The same across attempts and restarts; different for
   * every step, item, iteration and run; new after a business error.
   */
  readonly idempotencyKey: string;
  /** In a compensation, the `idempotencyKey` of the call that it undoes. */
  readonly undoes: string | undefined;
  /** What the caller attached to the run, such as a tenant. */
  readonly attributes: DataRecord;
}

/**
 * All that the engine's `call` has. Declare an operation's second argument as this to use these members.
 * They are not in `StepCall`, so that code which builds one, as a unit test does, need not supply them.
 */
export interface OperationCall extends StepCall {
  /**
   * Stores the step's result in your own transaction, on the store's database, and gives it back.
   * Once that commits, the step is never called again. If this rejects, roll the transaction back.
   */
  readonly recordIn: <Output>(transaction: Transaction, output: Output) => Promise<Output>;
  /** Stores how far this call has come, for a later attempt to find in `lastProgress`. */
  readonly progress: (value: unknown) => Promise<void>;
  /** What an earlier attempt of this step last gave to `progress`. */
  readonly lastProgress: unknown;
}

/**
 * Makes one call.
 *
 * It calls the operation at most once and gives its value, or a promise of it. It reports failure
 * with one of the three exceptions; anything else it throws becomes a `StepExecutionException`.
 * Retries, timeouts and copying belong to the engine.
 */
export interface StepInvoker {
  invoke(module: string, operation: string, input: DataRecord, call: StepCall): unknown;
}

/** Finds a flow by name. Gives `undefined` for an unknown one; a run keeps what it was given. */
export interface FlowDefinitionResolver {
  resolve(name: string): FlowDefinition | undefined | Promise<FlowDefinition | undefined>;
  /** Every name that resolves. Without it, these flows are not checked at boot. */
  names?(): readonly string[];
}

/**
 * Watches runs.
 *
 * It is called synchronously, in the order in which things happen, and is not waited for. A throw
 * or a rejection changes nothing in the run and goes to `onListenerError`.
 */
export interface FlowEngineEventListener {
  onEvent(event: FlowEvent): unknown;
  /** True while nobody wants events, which spares the engine building them. */
  readonly idle?: boolean;
}

export type ListenerErrorHandler = (error: unknown, event: FlowEvent) => void;

/** The engine's only source of time. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /**
   * Resolves once `millis` have passed, however many, and never earlier. When `signal` aborts it
   * rejects with the signal's reason. Either way it leaves no timer or listener behind.
   */
  sleep(millis: number, signal?: AbortSignal): Promise<void>;
}

/** A class whose instances keep their type in a run, given a way to and from plain data. */
export interface ValueType<Instance extends object = object> {
  /** Stored with durable runs, so it must not change. */
  readonly name: string;
  readonly type: abstract new (...args: never[]) => Instance;
  toData(value: Instance): unknown;
  fromData(data: unknown): Instance;
}
