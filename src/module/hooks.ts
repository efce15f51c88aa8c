import { Injectable } from '@nestjs/common';
import type { FlowEngineEventListener, StepInvoker } from '../../libs/core/src/index.js';

type InvokerWrapper = (inner: StepInvoker) => StepInvoker;

/** How the modules beneath src/ join in. Call it from a constructor or a provider's factory. */
@Injectable()
export class FlowHooks {
  readonly #listeners: FlowEngineEventListener[] = [];
  readonly #wrappers: InvokerWrapper[] = [];
  #sealed = false;

  addListener(listener: FlowEngineEventListener): void {
    this.#requireOpen();
    this.#listeners.push(listener);
  }

  /** The last wrapper added is outermost. It must pass on the `call` object itself. */
  wrapInvoker(wrap: InvokerWrapper): void {
    this.#requireOpen();
    this.#wrappers.push(wrap);
  }

  seal(invoker: StepInvoker) {
    this.#sealed = true;
    return {
      listeners: this.#listeners,
      invoker: this.#wrappers.reduce((inner, wrap) => wrap(inner), invoker),
    };
  }

  #requireOpen(): void {
    if (this.#sealed) throw new Error('Flow hooks must be added before the app is initialised');
  }
}
