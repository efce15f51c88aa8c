import { systemClock } from '../../../platform/src/internal.js';
import type { Lease, Heartbeat, Release, RunStatus, StoredRun } from '../contracts/run-store.js';
import type { Services } from '../services.js';
import type { Summary } from '../summary.js';

/** Interrupts the work on a run whose lease is lost, or whose worker has to shut down now. */
export class RunAbandoned extends Error {}

export interface ReleaseRequest
  extends Pick<Release, 'status'>, Partial<Pick<Release, 'dueAt' | 'needs'>> {
  readonly summary: Summary;
  readonly inDoubt: boolean;
}

const FIRST_RETRY_MILLIS = 50;
const MAX_RETRY_MILLIS = 2000;

/** A run that this worker has claimed: its lease, and what the store last said about it. */
export class LeasedRun {
  readonly lease: Lease;
  /** The store's count of signals and cancellations, and how many of them the run has handled. */
  wakeUps: number;
  wakeUpsSeen: number;
  cancelRequested: boolean;
  /** The worker is shutting down, so no further work starts. */
  stopping = false;
  releasing = false;
  /** It has nothing to do until a call, the store or the clock answers. */
  idle = false;
  abandonedBecause: 'leaseLost' | 'shutdown' | undefined;
  /** Called after any of the above has changed. */
  onChange: () => void = () => undefined;
  private readonly abandoned = new AbortController();

  constructor(
    private readonly services: Services,
    readonly row: StoredRun,
    private readonly leaseMillis: number,
    /** When the last request that confirmed the lease was sent, on the monotonic clock. */
    private confirmedAt: number,
  ) {
    this.lease = { id: row.id, epoch: row.epoch };
    this.wakeUps = this.wakeUpsSeen = row.wakeUps;
    this.cancelRequested = row.cancelRequested;
  }

  /** After a long pause of the process, another worker may have the run. No call may start then. */
  get leaseMayHaveExpired(): boolean {
    return performance.now() - this.confirmedAt >= this.leaseMillis * 0.9;
  }

  /** Takes the store's answer to a renewal. `undefined` means that the lease is lost. */
  applyHeartbeat(heartbeat: Heartbeat | undefined, askedAt: number): void {
    if (this.releasing) return;
    if (!heartbeat) return this.abandon('leaseLost');
    this.confirmedAt = Math.max(this.confirmedAt, askedAt);
    this.wakeUps = Math.max(this.wakeUps, heartbeat.wakeUps);
    this.cancelRequested ||= heartbeat.cancelRequested;
    this.onChange();
  }

  async renew(): Promise<void> {
    await this.withRetry(async () => {
      const askedAt = performance.now();
      const [heartbeat] = await this.services.store.renew([this.lease], this.leaseMillis);
      this.applyHeartbeat(heartbeat, askedAt);
    });
    if (this.abandonedBecause) throw new RunAbandoned();
  }

  stop(): void {
    this.stopping = true;
    this.onChange();
  }

  abandon(because: 'leaseLost' | 'shutdown'): void {
    this.abandonedBecause ??= because;
    this.abandoned.abort(new RunAbandoned());
    this.onChange();
  }

  /** Retries while the store is unavailable. Giving up could lose an outcome, and repeat its call. */
  async withRetry<Value>(request: () => Promise<Value>): Promise<Value> {
    for (let delay = FIRST_RETRY_MILLIS; ; delay = Math.min(delay * 2, MAX_RETRY_MILLIS)) {
      try {
        return await request();
      } catch (error) {
        if ((error as { code?: unknown } | null)?.code !== 'STORE_UNAVAILABLE') throw error;
        this.services.settings.onError(error);
        await systemClock.sleep(delay, this.abandoned.signal);
      }
    }
  }

  /** Gives the status that was stored, or `undefined` when the lease had been lost. */
  release({
    status,
    summary,
    inDoubt,
    dueAt,
    needs,
  }: ReleaseRequest): Promise<RunStatus | undefined> {
    const { store, codec, interpreter } = this.services;
    const now = interpreter.settings.clock.now();
    const release: Release = {
      status,
      now,
      dueAt: dueAt ?? (status === 'queued' ? now : null),
      wakeUpsSeen: this.wakeUpsSeen,
      inDoubt,
      summary: codec.encode(this.lease.id, 'summary', summary),
      needs: needs ?? null,
    };
    this.releasing = true;
    let tries = 0;
    return this.withRetry(async () => {
      tries++;
      const stored = await store.release(this.lease, release);
      if (stored || tries === 1) return stored;
      // An earlier try, whose answer was lost, may have got through.
      const run = await store.get(this.lease.id);
      return run?.epoch === this.lease.epoch && run.status !== 'running' ? run.status : undefined;
    });
  }
}
