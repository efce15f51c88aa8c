import { setImmediate as nextTurn } from 'node:timers/promises';
import type { IQueueBackend, Queue } from 'bullmq';
import type { Lane, LaneCounts } from '../../durable/src/internal.js';
import { waitAtMost } from '../../platform/src/internal.js';
import type { Backend } from './backend.js';
import { nextJobId, toJobData, type JobData } from './job.js';
import { RETRY_MILLIS, sleep } from './timers.js';

const FLUSH_MILLIS = 1500;

type RunQueue = Queue<JobData, void, string, JobData, void, string, IQueueBackend, object>;

/** Turns offers into jobs. Those that come while a job is being sent share the next. */
export class Producer {
  private readonly pending = new Map<Lane, number>();
  private readonly closed = new AbortController();
  private queue: RunQueue | undefined;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly report: (error: unknown) => void,
  ) {
    this.sending = this.send();
  }

  offer(due: LaneCounts): void {
    if (this.closed.signal.aborted) return;
    for (const [lane, count] of due) this.pending.set(lane, (this.pending.get(lane) ?? 0) + count);
    if (this.pending.size > 0) this.sending ??= this.send();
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
        if (this.pending.size === 0) continue;
        const data = toJobData(this.pending);
        this.pending.clear();
        await this.queue?.add('due', data, { jobId: nextJobId() });
      } catch (error) {
        this.report(error);
        // A BullMQ queue never recovers from a failed start. A new one also restores a lost schema.
        await this.disconnect();
        await sleep(RETRY_MILLIS, this.closed.signal);
      }
    }
    this.sending = undefined;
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
