import type { LaneCounts } from './lane.js';

/** Resolves when the worker has room for more runs. Never rejects. */
export type DispatchTarget = (due: LaneCounts) => Promise<void>;

/**
 * Tells a worker that has room that runs are due. It carries no runs: the worker claims those from
 * the store, which therefore decides their order. So an offer may be lost, late or delivered twice.
 * Workers also poll the store.
 */
export interface RunDispatcher {
  /** Must not wait for a broker that is down. `onError` gets its failures from then on. */
  open(onError: (error: unknown) => void): Promise<void>;
  /** Returns at once and never throws. */
  offer(due: LaneCounts): void;
  /** Starts handing offers to `target`, one at a time. A process without a worker never calls it. */
  consume(target: DispatchTarget): void;
  /** Hands out no further offer. Those of this process are still passed on. */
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
