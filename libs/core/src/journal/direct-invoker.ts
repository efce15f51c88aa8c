import type { StepCall, StepInvoker } from '../contracts.js';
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
 */
export type InvokeDirect = (
  module: string,
  operation: string,
  input: DataRecord,
  call: StepCall,
  receiver: CallReceiver,
) => unknown;

// Not a method of the invoker: a proxy or a mock would seem to have it too, and its `invoke` would
// never be called.
const registered = new WeakMap<StepInvoker, InvokeDirect>();

export function registerInvokeDirect(invoker: StepInvoker, invokeDirect: InvokeDirect): void {
  registered.set(invoker, invokeDirect);
}

export const invokeDirectOf = (invoker: StepInvoker): InvokeDirect | undefined =>
  registered.get(invoker);
