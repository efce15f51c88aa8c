import type { StepCall, StepInvoker } from '../contracts.js';
import type { DataRecord } from '../values/data.js';

/** Gets the end of one call, never synchronously. */
export interface CallReceiver {
  succeed(value: unknown): void;
  fail(thrown: unknown): void;
}

/** What `invokeDirect` gives when the receiver will be told of the call's end. */
export const TO_RECEIVER = Symbol('to receiver');

/**
 * An invoker that classifies an operation's errors has to wait for its promise, and the engine then
 * waits for the invoker's. Handing the engine's receiver down spares each call the second promise.
 */
export interface DirectInvoker extends StepInvoker {
  /** As `invoke`, but it may give `TO_RECEIVER` in place of a promise. */
  invokeDirect(
    module: string,
    operation: string,
    input: DataRecord,
    call: StepCall,
    receiver: CallReceiver,
  ): unknown;
}

export const isDirectInvoker = (invoker: StepInvoker): invoker is DirectInvoker =>
  (invoker as Partial<DirectInvoker>).invokeDirect !== undefined;
