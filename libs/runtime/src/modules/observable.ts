interface Subscribable {
  subscribe(observer: {
    next(value: unknown): void;
    error(error: unknown): void;
    complete(): void;
  }): { unsubscribe(): void };
}

/** `subscribe` alone is not enough: a domain object, such as a newsletter, may have one. */
export function isObservable(value: unknown): value is Subscribable {
  const candidate = value as Record<string | symbol, unknown> | null | undefined;
  if (typeof candidate?.subscribe !== 'function') return false;
  const interop = (Symbol as { observable?: symbol }).observable ?? '@@observable';
  return typeof candidate[interop] === 'function' || typeof candidate.pipe === 'function';
}

/** The last value, or `undefined` when there was none. An abort unsubscribes. */
export async function lastValue(source: Subscribable, signal: AbortSignal): Promise<unknown> {
  signal.throwIfAborted();
  let subscription: { unsubscribe(): void } | undefined;
  let abort!: () => void;
  try {
    return await new Promise((resolve, reject) => {
      let last: unknown;
      abort = () => reject(signal.reason);
      signal.addEventListener('abort', abort);
      subscription = source.subscribe({
        next: (value) => void (last = value),
        error: reject,
        complete: () => resolve(last),
      });
    });
  } finally {
    // Not in the abort listener, where a teardown that throws would crash the process.
    signal.removeEventListener('abort', abort);
    subscription?.unsubscribe();
  }
}
