import type { Subscriber } from 'rxjs';
import type { FlowEngineEventListener, FlowEvent } from '../../libs/core/src/index.js';
import { originOf } from '../../libs/core/src/internal.js';
import { isThenable } from '../../libs/runtime/src/internal.js';
import { eventSourceOf, requestKey } from '../requests.js';
import type { Guard } from './guarded-observable.js';

export const EVERY_EVENT = Symbol('every event');

/** Lists are replaced, never changed, so subscribing during a delivery does not disturb it. */
type Index = Map<unknown, readonly Subscriber<FlowEvent>[]>;

/**
 * Delivers the engine's events to subscribers. They are indexed by what they asked for, so that
 * a thousand open requests do not each see every event.
 */
export class EventHub implements FlowEngineEventListener {
  readonly #indexes = { type: new Map(), run: new Map(), request: new Map() } satisfies Record<
    string,
    Index
  >;
  #subscriptions = 0;
  /** The entry for `EVERY_EVENT`, cached to save a look-up for each event. */
  #allEventsSubscribers: readonly Subscriber<FlowEvent>[] | undefined;
  #closed = false;
  /** The event being delivered, to report with a subscriber's error. */
  #current: FlowEvent | undefined;

  constructor(private readonly report: (error: unknown, event: FlowEvent | undefined) => void) {}

  get idle(): boolean {
    return this.#subscriptions === 0;
  }

  readonly guard: Guard = (callback) => {
    const event = this.#current;
    try {
      const result = callback();
      if (isThenable(result)) result.then(undefined, (error) => this.report(error, event));
    } catch (error) {
      this.report(error, event);
    }
  };

  onEvent(event: FlowEvent): void {
    const { type, run, request } = this.#indexes;
    // A subscriber can start a run, whose first events arrive inside this call.
    const outer = this.#current;
    this.#current = event;
    this.#deliver(this.#allEventsSubscribers, event);
    if (type.size > (this.#allEventsSubscribers ? 1 : 0))
      this.#deliver(type.get(event.type), event);
    if (run.size > 0) this.#deliver(run.get(event.runId), event);
    const eventRequest = request.size > 0 ? originOf(event)?.request : undefined;
    if (eventRequest) this.#deliver(request.get(requestKey(eventSourceOf(eventRequest))), event);
    this.#current = outer;
  }

  add(by: 'type' | 'run' | 'request', key: unknown, subscriber: Subscriber<FlowEvent>): void {
    if (this.#closed) return subscriber.complete();
    const index: Index = this.#indexes[by];
    index.set(key, [...(index.get(key) ?? []), subscriber]);
    this.#count(1);
    subscriber.add(() => {
      const others = index.get(key)!.filter((each) => each !== subscriber);
      if (others.length > 0) index.set(key, others);
      else index.delete(key);
      this.#count(-1);
    });
  }

  close(): void {
    this.#closed = true;
    const indexes: Index[] = Object.values(this.#indexes);
    for (const subscriber of indexes.flatMap((index) => [...index.values()].flat())) {
      this.guard(() => subscriber.complete());
    }
  }

  #count(change: number): void {
    this.#subscriptions += change;
    this.#allEventsSubscribers = (this.#indexes.type as Index).get(EVERY_EVENT);
  }

  #deliver(subscribers: readonly Subscriber<FlowEvent>[] | undefined, event: FlowEvent): void {
    if (subscribers === undefined) return;
    for (const subscriber of subscribers) {
      try {
        subscriber.next(event);
      } catch (error) {
        // A teardown, such as finalize(), throws through next().
        this.report(error, event);
      }
    }
  }
}
