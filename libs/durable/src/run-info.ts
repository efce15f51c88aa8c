import type { DataRecord, ErrorKind } from '../../core/src/index.js';
import type { RunStatus, Transaction } from './contracts/run-store.js';

export interface StartOptions {
  /** Starting again with this id, the same flow and the same input gives the same run. */
  readonly runId?: string;
  /** Stored with the run. They reach each call, and `aroundRun`. */
  readonly attributes?: DataRecord;
  /** The run exists only if this transaction, on the store's database, commits. */
  readonly transaction?: Transaction;
}

export interface SignalOptions {
  /** A signal that is sent again with the same id counts once. */
  readonly id?: string;
  /** Matches the `key` of a `waitFor`, as text. */
  readonly key?: string | number;
}

export interface RunWait {
  readonly path: string;
  readonly until?: number;
  readonly signal?: string;
  readonly key?: string;
}

/** An error as it is shown: secrets are masked. */
export interface RunError {
  readonly kind: ErrorKind;
  readonly message: string;
  readonly code?: string;
  /** The step whose error it is. */
  readonly path?: string;
}

/** Where a run stands. Times are epoch milliseconds. */
export interface RunInfo {
  readonly runId: string;
  readonly flowName: string;
  readonly status: RunStatus;
  readonly attributes: DataRecord;
  readonly createdAt: number;
  readonly startedAt: number | null;
  readonly updatedAt: number;
  readonly endedAt: number | null;
  readonly cancelRequested: boolean;
  /** Why it is parked. */
  readonly reason: string | null;
  /** What it is waiting for: the first 100 waits. */
  readonly waitingFor: readonly RunWait[];
  /** Why it failed or was cancelled. */
  readonly error: RunError | null;
  /** The calls that could not be undone: the first 100. */
  readonly compensationErrors: readonly RunError[];
}

export interface RunFilter {
  readonly flowName?: string;
  readonly status?: RunStatus | readonly RunStatus[];
  /** Created at this time or later. */
  readonly from?: Date | number;
  /** Created before this time. */
  readonly to?: Date | number;
  /** Default: 50. At most 200. */
  readonly limit?: number;
  /** The `nextCursor` of the page before. */
  readonly cursor?: string;
}

export interface RunPage {
  /** Newest first. */
  readonly runs: readonly RunInfo[];
  readonly nextCursor: string | null;
}
