import { Injectable } from '@nestjs/common';
import type {
  DataRecord,
  FlowEngineEventListener,
  StepInvoker,
} from '../../libs/core/src/index.js';

type InvokerWrapper = (inner: StepInvoker) => StepInvoker;

/** Work that goes on beside the engine, and holds connections. */
export interface Background {
  /** Comes before the engine's own drain, so the work may still call `execute`. */
  drain(graceMillis: number): Promise<void>;
  /** Called once the engine's runs have ended too, while the app still has its connections. */
  flush(): Promise<void>;
  /** Called when the boot fails, after which Nest calls no shutdown hook. Never rejects. */
  abandon(): Promise<void>;
}

/** How the modules beneath src/ join in. Call it from a constructor or a provider's factory. */
@Injectable()
export class FlowHooks {
  readonly #listeners: FlowEngineEventListener[] = [];
  readonly #wrappers: InvokerWrapper[] = [];
  readonly backgrounds: Background[] = [];
  /** False under the command line, which must not take up the app's stored runs. */
  startsWorkers = true;
  /** Gives what is to be stored with a durable run that is being started. */
  baggageFor: ((flowName: string) => DataRecord) | undefined;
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

  async abandonOnFailure(bootStage: () => Promise<unknown>): Promise<void> {
    try {
      await bootStage();
    } catch (error) {
      await Promise.all(this.backgrounds.map((each) => each.abandon()));
      throw error;
    }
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
