export const RUN_STATUSES = [
  'queued',
  'running',
  'waiting',
  'parked',
  'completed',
  'failed',
  'cancelled',
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export const hasEnded = (status: RunStatus): boolean =>
  status === 'completed' || status === 'failed' || status === 'cancelled';

/** The caller's own transaction. `query` gives the rows, or an object that has them as `rows`. */
export interface Transaction {
  query(sql: string, params: string[]): unknown;
}

/**
 * Starts the hash of a definition that has `signals`. The write that stores a signal can then tell
 * that it must be validated first, and a signal to any other run needs no read.
 */
export const DECLARES_SIGNALS = 'signals:';

/** `input`, `attributes`, `summary` and every `body` are opaque text without NUL. */
export interface NewRun {
  readonly id: string;
  readonly flowName: string;
  readonly definitionHash: string;
  readonly input: string;
  readonly attributes: string;
  readonly createdAt: number;
}

export interface RunHeader {
  readonly id: string;
  readonly flowName: string;
  readonly status: RunStatus;
  readonly attributes: string;
  readonly summary: string | null;
  readonly createdAt: number;
  /** Set by the first claim. */
  readonly startedAt: number | null;
  readonly updatedAt: number;
  readonly endedAt: number | null;
  readonly cancelRequested: boolean;
  /** It ran through `execute`, and was stored once it had ended. */
  readonly archived: boolean;
}

export interface StoredRun extends NewRun, RunHeader {
  /** The fencing token. It starts at 0, and each claim and each `reopen` adds 1. */
  readonly epoch: number;
  /** Counts signals and requests to cancel, so that a worker can tell that it has missed one. */
  readonly wakeUps: number;
  /** A call may have begun without its end being recorded. */
  readonly inDoubt: boolean;
  /** Leases that have expired in a row with no new journal record between them. */
  readonly crashes: number;
  /** How many of those expired while the run was isolated as a suspected poison run. */
  readonly isolatedCrashes: number;
}

/** Names a run in one epoch. It is void once the run has been claimed again or reopened. */
export interface Lease {
  readonly id: string;
  readonly epoch: number;
}

/** What a worker learns each time that it renews a lease. */
export interface Heartbeat extends Lease {
  readonly wakeUps: number;
  readonly cancelRequested: boolean;
}

export interface Release {
  readonly status: Exclude<RunStatus, 'running'>;
  readonly now: number;
  /** When a worker should next take the run. */
  readonly dueAt: number | null;
  /** The run's `wakeUps` that the worker has handled. */
  readonly wakeUpsSeen: number;
  readonly inDoubt: boolean;
  readonly summary: string;
  /** The capability that a worker must have for this parked run to go on. */
  readonly needs: string | null;
}

export interface StoredSignal {
  /** Rises in the order in which a run's signals were committed. It may have gaps. */
  readonly seq: number;
  readonly sentAt: number;
  readonly body: string;
}

export interface RunQuery {
  readonly flowName?: string;
  readonly statuses?: readonly RunStatus[];
  /** Inclusive. */
  readonly createdFrom?: number;
  /** Exclusive. */
  readonly createdBefore?: number;
  /** The last run of the page before. */
  readonly after?: { readonly createdAt: number; readonly id: string };
  readonly limit: number;
}

export interface StoredDefinition {
  readonly hash: string;
  readonly body: string;
}

/**
 * Keeps runs, their journals and their signals. It is the only source of truth about a run.
 *
 * Each write is atomic, and on disk when its promise resolves. Writes that wait together are
 * committed together. A failure is a `SystemException` with the code `STORE_UNAVAILABLE`, after
 * which the write may or may not have happened. A method that takes a `Lease` changes nothing
 * unless the run is `running` in that epoch. Every `now` is the engine's time; leases are timed
 * by the database's own clock, so that machines need not agree on it.
 */
export interface RunStore {
  /** Connects, and migrates or checks the schema. A newer schema is refused untouched. */
  open(warn?: (message: string) => void): Promise<void>;
  /** Lets waiting writes finish. A pool or connection that the app handed in stays open. */
  close(): Promise<void>;

  /** Hashes that are known already are left as they are. */
  saveDefinitions(definitions: readonly StoredDefinition[], within?: Transaction): Promise<void>;
  definition(hash: string): Promise<string | undefined>;

  /**
   * Stores a run, `queued` and due at `createdAt`, and gives `undefined`. If the id is taken, it
   * changes nothing and gives that run's flow and input. With `leaseMillis` the new run is claimed
   * in the same write: `running`, in epoch 1. With `within`, only that transaction is used.
   */
  create(
    run: NewRun,
    options?: { readonly leaseMillis?: number; readonly within?: Transaction },
  ): Promise<Pick<NewRun, 'flowName' | 'input'> | undefined>;
  /** Stores a run that has ended with its whole journal, or gives `false` if the id is taken. */
  archive(
    run: NewRun & {
      readonly status: RunStatus;
      readonly endedAt: number;
      readonly summary: string;
    },
    journal: readonly string[],
  ): Promise<boolean>;

  /** Runs whose lease has expired, then runs that are due, the longest overdue first. */
  due(now: number, limit: number): Promise<Lease[]>;
  /** The earliest due time after `now`. */
  nextDue(now: number): Promise<number | undefined>;
  /**
   * Takes a run that is due or whose lease has expired; of several callers, one gets it. Taking
   * over a lease sets `inDoubt` and counts a crash; if the journal has grown since the last
   * takeover, `crashes` starts again at 1 and `isolatedCrashes` at 0.
   */
  claim(id: string, now: number, leaseMillis: number): Promise<StoredRun | undefined>;
  /** Extends the leases that still hold, and gives only those. */
  renew(leases: readonly Lease[], leaseMillis: number): Promise<Heartbeat[]>;
  setIsolatedCrashes(lease: Lease, isolatedCrashes: number): Promise<boolean>;
  /**
   * Adds records numbered from `firstSeq` (a journal counts from 1): all of them, or none. Doing it
   * twice is harmless. It is also refused when the run is to be cancelled and `cancelSeen` is
   * false, so that no step gets ahead of a cancellation that was acknowledged.
   */
  append(
    lease: Lease,
    firstSeq: number,
    bodies: readonly string[],
    cancelSeen: boolean,
  ): Promise<boolean>;
  /**
   * Ends the lease, and sets `crashes` and `isolatedCrashes` to 0. A run that would be `waiting` or
   * `parked` but has more `wakeUps` than `wakeUpsSeen` is `queued` and due now instead. Gives the
   * status that was stored.
   */
  release(lease: Lease, release: Release): Promise<RunStatus | undefined>;

  /**
   * Keeps a signal for a run that has not ended, adds 1 to `wakeUps`, and makes a `waiting` run
   * `queued` and due. A `signalId` that the run has had is a `duplicate`, also after its end.
   * If the run's definition hash starts with `DECLARES_SIGNALS` and is not `validatedFor`, nothing
   * is kept, and the outcome is `unvalidated`.
   */
  signal(
    id: string,
    signal: {
      readonly signalId: string | null;
      readonly body: string;
      readonly now: number;
      readonly validatedFor?: string;
    },
  ): Promise<
    | { outcome: 'kept' | 'duplicate' | 'ended' | 'unknown'; due?: Lease }
    | { outcome: 'unvalidated'; definitionHash: string; due?: undefined }
  >;
  /**
   * Marks a run that has not ended, adds 1 to `wakeUps`, and queues it if it is waiting or parked.
   */
  requestCancel(
    id: string,
    now: number,
  ): Promise<{ outcome: 'requested' | 'ended' | 'unknown'; due?: Lease }>;
  /**
   * Queues a run that is parked or has ended, if it is still in that epoch, and adds one record to
   * its journal in the same write.
   */
  reopen(run: Lease, seq: number, body: string, now: number): Promise<boolean>;
  /** Queues the parked runs whose `needs` is one of these, and says how many there were. */
  unpark(capabilities: readonly string[], now: number): Promise<number>;
  /** Deletes up to `limit` runs that ended before that time, each with all that belongs to it. */
  prune(endedBefore: number, limit: number): Promise<number>;

  get(id: string): Promise<StoredRun | undefined>;
  /** The statuses of those of the runs that exist. */
  statuses(ids: readonly string[]): Promise<Map<string, RunStatus>>;
  /** Newest first, by `createdAt` and then `id`. An index serves every filter. */
  list(query: RunQuery): Promise<RunHeader[]>;
  /** The records after `afterSeq`, in order. */
  journal(id: string, afterSeq?: number, limit?: number): Promise<string[]>;
  signals(id: string, afterSeq: number): Promise<StoredSignal[]>;
}

/** What `sqliteStore()` and `postgresStore()` give. Nothing is connected until it is used. */
export interface FlowStore {
  /** Brings the schema up to date, for a store whose `migrate` option is off. */
  migrate(): Promise<void>;
  /**
   * Each call gives a store that is opened and closed on its own.
   * @internal
   */
  createRunStore(): RunStore;
}
