import type { StepCall } from '../contracts.js';
import type { DataRecord } from '../values/data.js';

/** Gets the end of one call, never synchronously. */
export interface CallReceiver {
  succeed(value: unknown): void;
  fail(thrown: unknown): void;
}

/** What an `InvokeDirect` gives when the receiver will be told of the call's end. */
export const TO_RECEIVER = Symbol('to receiver');

/**
 * As `StepInvoker.invoke`, but it may give `TO_RECEIVER` in place of a promise.
 *
 * An invoker that classifies an operation's errors has to wait for its promise, and the engine then
 * waits for the invoker's. Handing the engine's receiver down spares each call the second promise.
 * It is no method of the invoker, because a proxy or a mock would then seem to have it too.
 */
export type InvokeDirect = (
  module: string,
  operation: string,
  input: DataRecord,
  call: StepCall,
  receiver: CallReceiver,
) => unknown;
