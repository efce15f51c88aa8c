import { setMaxListeners } from 'node:events';
import type { IQueueBackend, Job, JobProgress, Worker } from 'bullmq';
import type { DispatchTarget } from '../../durable/src/internal.js';
import { waitAtMost } from '../../platform/src/internal.js';
import type { Backend } from './backend.js';
import { toCounts, type JobData } from './job.js';
import { RETRY_MILLIS, sleep } from './timers.js';

const WORKER_OPTIONS = {
  // A dead worker's job is back after the lock and at most two checks, which frees its id.
  lockDuration: 4000,
  stalledInterval: 1500,
  // BullMQ must never fail a job for stalling: the store counts crashes, and parks a poison run.
  maxStalledCount: 1_000_000,
  runRetryDelay: RETRY_MILLIS,
  // Seconds until an idle worker looks for a job whose notification it has missed.
  drainDelay: 1,
};

type RunWorker = Worker<JobData, void, string, IQueueBackend, JobProgress, object>;

/** Takes jobs, one at a time, and hands their offers to the target. */
export class Consumer {
  private readonly paused = new AbortController();
  private worker: RunWorker | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly target: DispatchTarget,
    private readonly report: (error: unknown) => void,
  ) {
    setMaxListeners(0, this.paused.signal);
    void this.run();
  }

  async pause(): Promise<void> {
    this.paused.abort();
    await this.worker?.pause(true);
  }

  async close(): Promise<void> {
    await this.pause();
    await this.disconnect();
  }

  private async run(): Promise<void> {
    const { signal } = this.paused;
    while (!signal.aborted) {
      try {
        const worker = (this.worker = this.connect());
        await worker.waitUntilReady();
        await worker.run();
      } catch (error) {
        // On a new database, this worker is ahead of the producer, which makes the schema.
        // By name, because early versions of BullMQ 6 lack the class.
        const lacksSchema = (error as Error).name === 'SchemaMigrationRequiredError';
        if (!lacksSchema) this.report(error);
        // A BullMQ worker never recovers from a failed start, so make a new one.
        await this.disconnect();
        await sleep(lacksSchema ? 100 : RETRY_MILLIS, signal);
      }
    }
  }

  private async handle(job: Job<JobData>, token: string | undefined): Promise<void> {
    if (!this.paused.signal.aborted) return this.target(toCounts(job.data));
    // A fetch that was under way at the pause still brings a job. Another worker should have it.
    await job.moveToWait(token);
    throw new this.backend.bullmq.WaitingError();
  }

  private connect(): RunWorker {
    const { bullmq, queueName, workerConnection, factory } = this.backend;
    const { signal } = this.paused;

    class BackoffWorker extends bullmq.Worker<
      JobData,
      void,
      string,
      IQueueBackend,
      JobProgress,
      object
    > {
      /** BullMQ asks again at once when a server answers with an error, such as "starting up". */
      protected override async moveToActive(token: string, name?: string) {
        try {
          return await super.moveToActive(token, name);
        } catch (error) {
          await sleep(RETRY_MILLIS, signal);
          throw error;
        }
      }

      /** The default is a 5 s timer that outlives `close`. */
      protected override checkConnectionError<T>(action: () => Promise<T>) {
        return super.checkConnectionError(action, 0);
      }
    }

    const worker = new BackoffWorker(
      queueName,
      (job, token) => this.handle(job, token),
      {
        ...WORKER_OPTIONS,
        connection: workerConnection,
        autorun: false,
      },
      factory,
    );
    worker.on('error', this.report);
    return worker;
  }

  private async disconnect(): Promise<void> {
    await waitAtMost(RETRY_MILLIS, this.worker?.close(true));
  }
}
