import { Inject, Injectable } from '@nestjs/common';
import { takeWhile, type Observable, type Subscriber } from 'rxjs';
import type { FlowEvent, FlowEventType } from '../../libs/core/src/index.js';
import { describeValue } from '../../libs/core/src/internal.js';
import { eventSourceOf, requestKey, responseOf } from '../requests.js';
import { EventHub, EVERY_EVENT } from './event-hub.js';
import { checkEventTypes } from './event-types.js';
import { GuardedObservable } from './guarded-observable.js';

/**
 * The events of this process's runs, as they happen. Nothing is replayed. What a subscriber throws
 * goes to `onListenerError`. Every stream completes at shutdown, after the last run has ended.
 */
@Injectable()
export class FlowEvents {
  readonly events$: Observable<FlowEvent>;
  readonly #hub: EventHub;

  constructor(@Inject(EventHub) hub: EventHub) {
    this.#hub = hub;
    this.events$ = this.#stream((subscriber) => hub.add('type', EVERY_EVENT, subscriber));
  }

  ofType<Type extends FlowEventType>(...types: [Type, ...Type[]]): Observable<FlowEvent<Type>> {
    checkEventTypes('ofType', types.length > 0 ? types : [undefined]);
    const stream: Observable<unknown> = this.#stream((subscriber) => {
      for (const type of new Set(types)) this.#hub.add('type', type, subscriber);
    });
    return stream as Observable<FlowEvent<Type>>;
  }

  /** Completes after the run's `FlowEnd`. Subscribe first, then execute with this `runId`. */
  forRun(runId: string): Observable<FlowEvent> {
    if (typeof runId !== 'string') {
      throw new TypeError(`forRun takes a run's id, but got ${describeValue(runId)}`);
    }
    return this.#stream((subscriber) => this.#hub.add('run', runId, subscriber)).pipe(
      takeWhile((event) => event.type !== 'FlowEnd', true),
    );
  }

  /**
   * The events of the runs that were given this `request`. Completes when its response closes.
   * A request that has no HTTP response ends when none of its runs is left under way.
   */
  forRequest(request: object): Observable<FlowEvent> {
    if (typeof request !== 'object' || request === null) {
      throw new TypeError(`forRequest takes a request object, but got ${describeValue(request)}`);
    }
    const source = eventSourceOf(request);
    const key = requestKey(source);
    return this.#stream((subscriber) => {
      const response = responseOf(source);
      if (response?.writableEnded || response?.destroyed) return subscriber.complete();
      this.#hub.add('request', key, subscriber);
      const end = () => this.#hub.guard(() => subscriber.complete());
      if (!response) return subscriber.add(this.#afterLastRun(key, end));
      response.once('close', end);
      subscriber.add(() => response.off('close', end));
    });
  }

  #afterLastRun(key: object, end: () => void) {
    const running = new Set<string>();
    return this.#stream((subscriber) => this.#hub.add('request', key, subscriber)).subscribe(
      ({ type, runId }) => {
        if (type !== 'FlowEnd') running.add(runId);
        else running.delete(runId);
        if (running.size === 0) end();
      },
    );
  }

  #stream(subscribe: (subscriber: Subscriber<FlowEvent>) => void): Observable<FlowEvent> {
    return new GuardedObservable<FlowEvent>(this.#hub.guard, subscribe);
  }
}
