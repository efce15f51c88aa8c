import type { FlowEngineEventListener, ListenerErrorHandler } from '../contracts.js';
import type { EventDetails, FlowEvent, FlowEventType, StepFields } from '../events.js';
import { SHOW, Showable, type Display } from '../values/show.js';
import { ORIGIN, type RunOrigin } from './origin.js';
import type { Run } from './run.js';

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

class RunEvent extends Showable {
  readonly #run: Run;

  constructor(
    readonly type: FlowEventType,
    readonly runId: string,
    readonly flowName: string,
    readonly sequence: number,
    readonly timestamp: number,
    run: Run,
  ) {
    super();
    this.#run = run;
  }

  get [ORIGIN](): RunOrigin {
    return this.#run.origin;
  }

  [SHOW](display: Display): unknown {
    const { mask } = this.#run;
    const fields = Object.entries(this as object) as [string, unknown][];
    return Object.fromEntries(
      fields.map(([key, value]) => [
        key,
        typeof value === 'object' ? display.show(value, mask) : value,
      ]),
    );
  }
}

type Details<Type extends FlowEventType> = Omit<EventDetails[Type], keyof StepFields>;

export class Emitter {
  /** The number of the last event. It advances whether or not anybody listens. */
  sequence = 0;

  constructor(private readonly run: Run) {}

  emit<Type extends FlowEventType>(
    type: Type,
    timestamp: number,
    step: StepFields | undefined,
    details?: Details<Type>,
  ): void {
    const { run } = this;
    if (run.journal.quiet) return;
    const sequence = ++this.sequence;
    const { listener, onListenerError } = run.settings;
    if (listener === undefined || listener.idle === true) return;

    const event = new RunEvent(type, run.id, run.flowName, sequence, timestamp, run);
    if (step) {
      const { stepName, path, module, operation, attempt } = step;
      Object.assign(event, { stepName, path, module, operation, attempt });
    }
    Object.freeze(Object.assign(event, details));
    notifyListener(listener, event as unknown as FlowEvent, onListenerError);
  }
}
