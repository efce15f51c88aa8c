import { AsyncResource } from 'node:async_hooks';
import { startTimer, systemClock } from '../../../platform/src/internal.js';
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

/**
 * Works on runs in this process, at most `concurrency` at a time.
 *
 * The `Poller` finds the runs that are due and offers them to the dispatcher, which hands each to
 * some worker. That worker claims the run in the store, which gives it a lease, and renews the
 * lease with a heartbeat while an `Activation` takes the run as far as it can go. If the worker
 * dies, the lease expires, a poller finds the run again, and the next activation resumes it from
 * its journal.
 */
export class Worker {
  /** `done` resolves when the run's activation has ended. */
  private readonly leased = new Map<string, { run: LeasedRun; done: Promise<void> }>();
  /** The claims and activations under way, which shutdown has to wait for. */
  private readonly tasks = new Set<Promise<unknown>>();
  private readonly slots: Semaphore;
  private readonly poisonDetector: PoisonRunDetector;
  private readonly poller: Poller;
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
    this.poisonDetector = new PoisonRunDetector(services, this.slots, leaseMillis);
    this.poller = new Poller(services, capabilities, pollMillis);
    const heartbeatMillis = Math.min(pollMillis, leaseMillis / 4);
    this.heartbeat = new PeriodicTask(
      () => this.renewLeases(),
      heartbeatMillis,
      services.settings.onError,
    );
  }

  start(): void {
    detached(() => {
      const work = (runId: string) => detached(() => this.track(this.claim(runId)));
      this.services.dispatcher.consume({ concurrency: this.options.concurrency, work });
      this.heartbeat.runNow();
      this.poller.start();
    });
  }

  /** True when no run here can go on until a call, the store or the clock answers. */
  get idle(): boolean {
    return [...this.leased.values()].every(({ run }) => run.idle);
  }

  hasLease(runId: string): boolean {
    return this.leased.has(runId);
  }

  /** Renews a run's lease at once, so that it learns of a signal or cancellation without delay. */
  notify(runId: string): void {
    const run = this.leased.get(runId)?.run;
    if (run && !run.releasing) run.renew().catch(() => undefined);
  }

  /**
   * Stores a new run as claimed by this worker and begins it, which saves a claim and a read.
   * Gives `undefined`, having done nothing, when the worker has no free slot.
   */
  tryStart(run: NewRun, history: RunHistory): ReturnType<Services['store']['create']> | undefined {
    if (!this.slots.tryAcquire()) return undefined;
    const { leaseMillis } = this.options;
    const askedAt = performance.now();
    const created = this.services.store.create(run, { leaseMillis });
    const begin = async () => {
      try {
        // `create` gives the existing run if the id is taken. If it fails, the caller gets the error;
        // should the run be stored all the same, its lease expires and a worker takes it over.
        const isStored = await created.then(
          (existing) => !existing,
          () => false,
        );
        if (!isStored) return;
        await this.activate(asClaimed(run), askedAt, history);
      } finally {
        this.slots.release();
      }
    };
    void detached(() => this.track(begin()));
    return created;
  }

  /** Lets calls under way end and be recorded, for up to `graceMillis`, and releases every run. */
  async stop(graceMillis: number): Promise<void> {
    this.stopping = true;
    this.slots.close();
    this.poisonDetector.close();
    for (const { run } of this.leased.values()) run.stop();
    const cancelTimer = startTimer(systemClock, graceMillis, () => {
      for (const { run } of this.leased.values()) run.abandon('shutdown');
    });
    await Promise.all([this.services.dispatcher.pause(), this.poller.stop()]);
    await Promise.all(this.tasks);
    cancelTimer();
    await this.heartbeat.stop();
  }

  private async track(task: Promise<void>): Promise<void> {
    let failed = false;
    const caught = task.catch((error: unknown) => {
      failed = true;
      this.services.settings.onError(error);
    });
    this.tasks.add(caught);
    await caught;
    this.tasks.delete(caught);
    // Not after a failure: a store that can be read but not written, as on a full disk, would be
    // polled in a tight loop.
    if (this.tasks.size === 0 && !failed) this.poller.onIdle();
  }

  private async claim(runId: string): Promise<void> {
    const { store, interpreter } = this.services;
    const current = this.leased.get(runId);
    // The run is being worked on here. If it is being released, it can be claimed again afterwards.
    if (current && !current.run.releasing) return;
    await current?.done;
    if (!(await this.slots.acquire())) return;
    try {
      const askedAt = performance.now();
      const now = interpreter.settings.clock.now();
      const row = await store.claim(runId, now, this.options.leaseMillis);
      if (row) await this.activate(row, askedAt);
    } finally {
      this.slots.release();
    }
  }

  /** `askedAt` is when the claim was sent. The lease cannot have begun before that. */
  private activate(row: StoredRun, askedAt: number, history?: RunHistory): Promise<void> {
    const run = new LeasedRun(this.services, row, this.options.leaseMillis, askedAt);
    run.stopping = this.stopping;
    // This worker lost its lease without noticing, and has now claimed the same run again.
    const earlier = this.leased.get(row.id)?.run;
    if (earlier && !earlier.releasing) earlier.abandon('leaseLost');
    const done = this.runActivation(run, history)
      .finally(() => this.leased.get(row.id)?.run === run && this.leased.delete(row.id))
      .then((released) => this.afterRelease(run, released));
    this.leased.set(row.id, { run, done: done.catch(() => undefined) });
    return done;
  }

  private async runActivation(
    run: LeasedRun,
    history: RunHistory | undefined,
  ): Promise<ReleaseResult> {
    let endIsolation: (() => void) | undefined;
    const activation = new Activation(this.services, run, this.capabilities, () =>
      endIsolation?.(),
    );
    try {
      if (isPoisoned(run.row)) {
        const reason =
          `The run keeps taking its worker down: ${run.row.crashes} workers in a row crashed or ` +
          'froze on the same step. Mend the step, then retry the run';
        return await activation.parkAsPoisoned(reason);
      }
      if (isSuspect(run.row)) endIsolation = await this.poisonDetector.isolate(run);
      return await activation.run(history);
    } catch (error) {
      if (error instanceof RunAbandoned) return {};
      throw error;
    } finally {
      endIsolation?.();
    }
  }

  private afterRelease({ lease }: LeasedRun, released: ReleaseResult): void {
    const { status, dueAt } = released;
    if (!status) return;
    if (hasEnded(status)) this.onEnd(lease.id, released);
    else if (typeof dueAt === 'number') this.poller.pollAt(dueAt);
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

/** The row that the store writes for a run that is created with a lease. */
function asClaimed(run: NewRun): StoredRun {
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
