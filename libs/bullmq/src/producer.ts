import { setImmediate as nextTurn } from 'node:timers/promises';
import type { IQueueBackend, Queue } from 'bullmq';
import type { Lease } from '../../durable/src/internal.js';
import type { Backend } from './backend.js';
import { jobIdOf, toJobData, type JobData } from './job.js';
import { RETRY_MILLIS, sleep, waitAtMost } from './timers.js';

/** Further offers are dropped: the runs stay due in the store and are offered again. */
const MAX_PENDING = 10_000;
const MAX_BATCH = 500;
/** Workers offer each due run on every poll. Its job is sent only this often. */
const DEDUPLICATE_MILLIS = 3000;
const FLUSH_MILLIS = 1500;

type RunQueue = Queue<JobData, void, string, JobData, void, string, IQueueBackend, object>;

/** Turns offers into jobs, one batch at a time. */
export class Producer {
  /** Run ids by job id. */
  private readonly pending = new Map<string, string>();
  /** When each job was sent, oldest first. */
  private readonly sent = new Map<string, number>();
  private readonly closed = new AbortController();
  private queue: RunQueue | undefined;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly report: (error: unknown) => void,
  ) {
    this.sending = this.send();
  }

  offer(runs: readonly Lease[]): void {
    if (this.closed.signal.aborted) return;
    const oldest = performance.now() - DEDUPLICATE_MILLIS;
    for (const [jobId, sentAt] of this.sent) {
      if (sentAt > oldest) break;
      this.sent.delete(jobId);
    }
    for (const run of runs) {
      if (this.pending.size >= MAX_PENDING) break;
      const jobId = jobIdOf(run);
      if (!this.sent.has(jobId)) this.pending.set(jobId, run.id);
    }
    if (this.pending.size > 0) this.sending ??= this.send();
  }

  /** The job is gone, so the next offer of it must be sent. */
  forget(jobId: string): void {
    this.sent.delete(jobId);
  }

  async close(): Promise<void> {
    await waitAtMost(FLUSH_MILLIS, this.sending);
    this.closed.abort();
    await this.disconnect();
  }

  private async send(): Promise<void> {
    await nextTurn();
    while (!this.closed.signal.aborted && (!this.queue || this.pending.size > 0)) {
      try {
        this.queue ??= this.connect();
        await this.queue.waitUntilReady();
        if (this.pending.size > 0) await this.queue?.addBulk(this.takeBatch());
      } catch (error) {
        this.report(error);
        this.sent.clear();
        // A BullMQ queue never recovers from a failed start. A new one also restores a lost schema.
        await this.disconnect();
        await sleep(RETRY_MILLIS, this.closed.signal);
      }
    }
    this.sending = undefined;
  }

  private takeBatch(): Parameters<RunQueue['addBulk']>[0] {
    const batch = [];
    for (const [jobId, runId] of this.pending) {
      if (batch.length === MAX_BATCH) break;
      this.pending.delete(jobId);
      this.sent.set(jobId, performance.now());
      batch.push({ name: 'run', data: toJobData(runId), opts: { jobId } });
    }
    return batch;
  }

  private connect(): RunQueue {
    const { bullmq, queueName, producerConnection, factory } = this.backend;
    const queue: RunQueue = new bullmq.Queue(
      queueName,
      {
        connection: producerConnection,
        // A job that was kept would swallow the next one with its id.
        defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
        streams: { events: { maxLen: 1000 } },
      },
      factory,
    );
    return queue.on('error', this.report);
  }

  private async disconnect(): Promise<void> {
    const { queue } = this;
    this.queue = undefined;
    // `queue.close()` would wait for an answer from the broker.
    await waitAtMost(RETRY_MILLIS, queue?.getBackend().close(true));
  }
}
