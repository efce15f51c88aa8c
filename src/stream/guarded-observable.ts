import { Observable, type Observer, type Operator, type Subscription } from 'rxjs';

/** Runs a subscriber's callback, and reports a throw or a rejection instead of passing it on. */
export type Guard = (callback: () => unknown) => void;

/** An operator's own subscriber, which passes errors down the pipe. It may be of another RxJS. */
const isInnerSubscriber = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  'add' in value &&
  'closed' in value &&
  'next' in value;

/**
 * RxJS rethrows a subscriber's error on a timer, which ends the process. This observable wraps the
 * callbacks before RxJS sees them, and so does each one that `pipe` derives from it.
 */
export class GuardedObservable<Value> extends Observable<Value> {
  constructor(
    private readonly guard: Guard,
    subscribe?: ConstructorParameters<typeof Observable<Value>>[0],
  ) {
    super(subscribe);
  }

  // RxJS 7 calls this to make the observable that an operator returns. Subject overrides it too.
  override lift<Result>(operator?: Operator<Value, Result>): Observable<Result> {
    const lifted = new GuardedObservable<Result>(this.guard);
    lifted.source = this;
    lifted.operator = operator;
    return lifted;
  }

  override subscribe(
    first?: Partial<Observer<Value>> | ((value: Value) => void) | null,
    error?: ((error: unknown) => void) | null,
    complete?: (() => void) | null,
  ): Subscription {
    if (first && isInnerSubscriber(first)) return super.subscribe(first);
    const observer = first && typeof first === 'object' ? first : { next: first, error, complete };
    const { guard } = this;
    return super.subscribe({
      next: (value) => guard(() => observer.next?.(value)),
      complete: () => guard(() => observer.complete?.()),
      error: (thrown: unknown) =>
        guard(() => {
          if (!observer.error) throw thrown;
          return observer.error(thrown);
        }),
    });
  }
}
