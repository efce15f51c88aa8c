import type { FlowEngineEventListener, FlowEvent } from '../../core/src/index.js';
import { notifyListener } from '../../core/src/internal.js';
import { requireMethods } from '../../platform/src/internal.js';
import type { ListenerErrorHandler } from '../../core/src/internal.js';
import { isThenable } from './thenable.js';

function throwIfAny(errors: readonly unknown[]): void {
  if (errors.length > 1) throw new AggregateError(errors, `${errors.length} listeners failed`);
  if (errors.length === 1) throw errors[0];
}

/**
 * Gives each event to several listeners in order. One that fails changes nothing for the others.
 *
 * Without a handler of its own it rethrows their errors once all have finished, so that they
 * reach the engine's handler. Several errors for one event arrive as an `AggregateError`.
 */
export class CompositeFlowEngineEventListener implements FlowEngineEventListener {
  readonly #listeners: readonly FlowEngineEventListener[];
  readonly #onListenerError: ListenerErrorHandler | undefined;

  constructor(
    listeners: readonly FlowEngineEventListener[],
    onListenerError?: (error: unknown, event: FlowEvent) => void,
  ) {
    this.#listeners = [...listeners];
    this.#listeners.forEach((each, index) =>
      requireMethods(`listeners[${index}]`, each, 'onEvent'),
    );
    this.#onListenerError = onListenerError;
  }

  get idle(): boolean {
    for (const listener of this.#listeners) if (!listener.idle) return false;
    return true;
  }

  onEvent(event: FlowEvent): unknown {
    if (!this.#onListenerError) return this.#notifyAndRethrow(event);
    for (const listener of this.#listeners) {
      if (!listener.idle) notifyListener(listener, event, this.#onListenerError);
    }
    return undefined;
  }

  #notifyAndRethrow(event: FlowEvent): Promise<void> | void {
    const errors: unknown[] = [];
    const pending: Promise<unknown>[] = [];
    for (const listener of this.#listeners) {
      try {
        const result = listener.idle ? undefined : listener.onEvent(event);
        if (!isThenable(result)) continue;
        pending.push(Promise.resolve(result).catch((error: unknown) => errors.push(error)));
      } catch (error) {
        errors.push(error);
      }
    }
    return pending.length === 0
      ? throwIfAny(errors)
      : Promise.all(pending).then(() => throwIfAny(errors));
  }
}
