import type { Lease } from './run-store.js';

export interface DispatchTarget {
  /** How many runs `work` may be given at once. */
  readonly concurrency: number;
  /** Claims the run and takes it as far as it goes now. Never rejects. */
  work(runId: string): Promise<void>;
}

/**
 * Gets a due run to a worker.
 *
 * It may lose an offer or deliver it twice: a claim in the store decides which worker gets a run,
 * and workers offer a due run again until it is claimed. An offer of the same run in the same epoch
 * as one that is still pending adds nothing.
 */
export interface RunDispatcher {
  /** Must not wait for a broker that is down. `onError` gets its failures from then on. */
  open(onError: (error: unknown) => void): Promise<void>;
  /** Returns at once and never throws. */
  offer(runs: readonly Lease[]): void;
  /** Starts handing runs to `target`. A process that only starts runs never calls it. */
  consume(target: DispatchTarget): void;
  /** Hands out no further run. Offers are still passed on. */
  pause(): Promise<void>;
  /** Ends within a few seconds, also when the broker is down, and leaves nothing open. */
  close(): Promise<void>;
}

/** What `bullmqDispatcher()` gives. */
export interface FlowDispatcher {
  readonly name: string;
  /** @internal */
  createDispatcher(): RunDispatcher;
}
