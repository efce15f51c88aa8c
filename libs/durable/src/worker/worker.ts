import { AsyncResource } from 'node:async_hooks';
import { startTimer } from '../../../platform/src/internal.js';
import { systemClock } from '../../../platform/src/internal.js';
import { hasEnded, type NewRun, type StoredRun } from '../contracts/run-store.js';
import type { RunHistory } from '../journal/playback.js';
import type { WorkerOptions } from '../options.js';
import type { Services } from '../services.js';
import type { Capabilities } from './capabilities.js';
import { LeasedRun, RunAbandoned } from './leased-run.js';
import { isPoisoned, isSuspect, PoisonRunDetector } from './poison-run-detector.js';
import { PeriodicTask } from './periodic-task.js';
import { Semaphore } from './semaphore.js';
import { Activation, type ReleaseResult } from './activation.js';
import { Poller } from './poller.js';

/** Made when this module loads, so it carries no request's `AsyncLocalStorage` values. */
const cleanContext = new AsyncResource('bareflow');
const detached = <Value>(action: () => Value): Value => cleanContext.runInAsyncScope(action);

/** Works on runs in this process, a limited number at a time. */
export class Worker {
  private readonly leased = new Map<string, { run: LeasedRun; left: Promise<void> }>();
  /** All that shutdown has to wait for, claims under way included. */
  private readonly visits = new Set<Promise<unknown>>();
  private readonly slots: Semaphore;
  private readonly probation: PoisonRunDetector;
  private readonly sweeper: Poller;
  private readonly heartbeat: PeriodicTask;
  private stopping = false;

  constructor(
    private readonly services: Services,
    private readonly options: Required<WorkerOptions>,
    private readonly capabilities: Capabilities,
    private readonly onEnd: (runId: string, released: ReleaseResult) => void,
  ) {
    const { concurrency, leaseMillis, pollMillis } = options;
    this.slots = new Semaphore(concurrency);
    this.probation = new PoisonRunDetector(services, this.slots, leaseMillis);
    this.sweeper = new Poller(services, capabilities, pollMillis);
    const beatMillis = Math.min(pollMillis, leaseMillis / 4);
    this.heartbeat = new PeriodicTask(
      () => this.renewLeases(),
      beatMillis,
      services.settings.onError,
    );
  }

  start(): void {
    detached(() => {
      const work = (runId: string) => detached(() => this.track(this.claim(runId)));
      this.services.dispatcher.consume({ concurrency: this.options.concurrency, work });
      this.heartbeat.runNow();
      this.sweeper.start();
    });
  }

  get idle(): boolean {
    return [...this.leased.values()].every(({ run }) => run.idle);
  }

  hasLease(runId: string): boolean {
    return this.leased.has(runId);
  }

  /** Tells a run that is here of a signal or cancellation, ahead of the next heartbeat. */
  notify(runId: string): void {
    const run = this.leased.get(runId)?.run;
    if (run && !run.releasing) run.renew().catch(() => undefined);
  }

  /**
   * Stores a new run as claimed by this worker and begins it, which saves a claim and a read.
   * Gives `undefined`, having done nothing, when the worker has no room.
   */
  tryStart(run: NewRun, history: RunHistory): ReturnType<Services['store']['create']> | undefined {
    if (!this.slots.tryAcquire()) return undefined;
    const { leaseMillis } = this.options;
    const askedAt = performance.now();
    const created = this.services.store.create(run, { leaseMillis });
    const begin = async () => {
      try {
        // The caller hears of a failure. Should the run exist after all, its lease runs out.
        if (await created.catch(() => true)) return;
        await this.hold(claimedAtBirth(run), askedAt, history);
      } finally {
        this.slots.release();
      }
    };
    void detached(() => this.track(begin()));
    return created;
  }

  /** Lets calls under way end and be recorded, for up to the grace, and hands every run back. */
  async stop(graceMillis: number): Promise<void> {
    this.stopping = true;
    this.slots.close();
    this.probation.close();
    for (const { run } of this.leased.values()) run.stop();
    const cancelTimer = startTimer(systemClock, graceMillis, () => {
      for (const { run } of this.leased.values()) run.abandon('shutdown');
    });
    await Promise.all([this.services.dispatcher.pause(), this.sweeper.stop()]);
    await Promise.all(this.visits);
    cancelTimer();
    await this.heartbeat.stop();
  }

  private async track(visit: Promise<void>): Promise<void> {
    let failed = false;
    const safe = visit.catch((error: unknown) => {
      failed = true;
      this.services.settings.onError(error);
    });
    this.visits.add(safe);
    await safe;
    this.visits.delete(safe);
    // A store that reads but cannot write, as on a full disk, would be asked again without a pause.
    if (this.visits.size === 0 && !failed) this.sweeper.onIdle();
  }

  private async claim(runId: string): Promise<void> {
    const { store, interpreter } = this.services;
    const here = this.leased.get(runId);
    if (here && !here.run.releasing) return;
    await here?.left;
    if (!(await this.slots.acquire())) return;
    try {
      const askedAt = performance.now();
      const now = interpreter.settings.clock.now();
      const row = await store.claim(runId, now, this.options.leaseMillis);
      if (row) await this.hold(row, askedAt);
    } finally {
      this.slots.release();
    }
  }

  private hold(row: StoredRun, askedAt: number, history?: RunHistory): Promise<void> {
    const run = new LeasedRun(this.services, row, this.options.leaseMillis, askedAt);
    run.stopping = this.stopping;
    const earlier = this.leased.get(row.id)?.run;
    if (earlier && !earlier.releasing) earlier.abandon('leaseLost');
    const left = this.stay(run, history)
      .finally(() => this.leased.get(row.id)?.run === run && this.leased.delete(row.id))
      .then((released) => this.followUp(run, released));
    this.leased.set(row.id, { run, left: left.catch(() => undefined) });
    return left;
  }

  private async stay(run: LeasedRun, history: RunHistory | undefined): Promise<ReleaseResult> {
    let leaveSeat: (() => void) | undefined;
    const stay = new Activation(this.services, run, this.capabilities, () => leaveSeat?.());
    try {
      if (isPoisoned(run.row)) {
        const reason =
          `The run keeps taking its worker down: ${run.row.crashes} workers in a row crashed or ` +
          'froze on the same step. Mend the step, then retry the run';
        return await stay.park(reason, { deadly: true });
      }
      if (isSuspect(run.row)) leaveSeat = await this.probation.isolate(run);
      return await stay.run(history);
    } catch (error) {
      if (error instanceof RunAbandoned) return {};
      throw error;
    } finally {
      leaveSeat?.();
    }
  }

  private followUp({ lease }: LeasedRun, released: ReleaseResult): void {
    const { status, dueAt } = released;
    if (!status) return;
    if (hasEnded(status)) this.onEnd(lease.id, released);
    else if (typeof dueAt === 'number') this.sweeper.pollAt(dueAt);
    else if (status === 'queued') this.services.dispatcher.offer([lease]);
  }

  private async renewLeases(): Promise<void> {
    const runs = [...this.leased.values()].map(({ run }) => run).filter((run) => !run.releasing);
    if (runs.length === 0) return;
    const askedAt = performance.now();
    const leases = runs.map(({ lease }) => lease);
    const heartbeats = await this.services.store.renew(leases, this.options.leaseMillis);
    const byId = new Map(heartbeats.map((heartbeat) => [heartbeat.id, heartbeat]));
    for (const run of runs) run.applyHeartbeat(byId.get(run.lease.id), askedAt);
  }
}

function claimedAtBirth(run: NewRun): StoredRun {
  const { id, flowName, definitionHash, input, attributes, createdAt } = run;
  return {
    id,
    flowName,
    definitionHash,
    input,
    attributes,
    createdAt,
    status: 'running',
    summary: null,
    startedAt: run.createdAt,
    updatedAt: run.createdAt,
    endedAt: null,
    cancelRequested: false,
    archived: false,
    epoch: 1,
    wakeUps: 0,
    inDoubt: false,
    crashes: 0,
    isolatedCrashes: 0,
  };
}
