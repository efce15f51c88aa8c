import type { FlowEngineEventListener, ListenerErrorHandler } from '../contracts.js';
import type { FlowEvent } from '../events.js';

const ignore = () => undefined;

function onRejection(value: unknown, handle: (error: unknown) => void): void {
  if (typeof (value as PromiseLike<unknown> | undefined)?.then !== 'function') return;
  (value as PromiseLike<unknown>).then(undefined, handle);
}

function report(error: unknown, event: FlowEvent, onError: ListenerErrorHandler | undefined): void {
  try {
    onRejection(onError?.(error, event), ignore);
  } catch {
    // The handler is the last resort, so its own failure has nowhere to go.
  }
}

/** Hands an event to a listener so that nothing it does can reach the caller. */
export function notifyListener(
  listener: FlowEngineEventListener,
  event: FlowEvent,
  onError: ListenerErrorHandler | undefined,
): void {
  try {
    const answer = listener.onEvent(event);
    if (answer !== undefined) onRejection(answer, (error) => report(error, event, onError));
  } catch (error) {
    report(error, event, onError);
  }
}
