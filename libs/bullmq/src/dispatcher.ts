import { SystemException } from '../../core/src/index.js';
import { messageOf } from '../../core/src/internal.js';
import type { DispatchTarget, LaneCounts, RunDispatcher } from '../../durable/src/internal.js';
import { loadBackend, type Backend } from './backend.js';
import { Consumer } from './consumer.js';
import type { Settings } from './options.js';
import { Producer } from './producer.js';

/** An outage fails every connection and every active job over and over, so reports are throttled. */
const REPORT_EVERY_MILLIS = 5000;

/** What to do about the errors that come of a set-up, and so never pass. */
function remedyFor(reason: string, queue: string): string {
  if (/CROSSSLOT|\bMOVED \d/.test(reason)) {
    const tagged = queue.startsWith('{') ? queue : `{${queue}}`;
    return `. Redis is in cluster mode: pass an ioredis Cluster as the option redis or, if one endpoint serves all slots, set queue: '${tagged}'.`;
  }
  if (reason.includes('unsupported startup parameter')) {
    return '. The queue cannot work through a pooler such as PgBouncer: set the option postgres to the address of PostgreSQL itself.';
  }
  return '';
}

export class BullmqDispatcher implements RunDispatcher {
  private backend: Backend | undefined;
  private producer: Producer | undefined;
  private consumer: Consumer | undefined;
  private onError: ((error: unknown) => void) | undefined;
  private reportedAt = -Infinity;
  private closing: Promise<void> | undefined;

  constructor(private readonly settings: Settings) {}

  async open(onError: (error: unknown) => void): Promise<void> {
    const backend = await loadBackend(this.settings);
    if (this.closing) return;
    this.onError = onError;
    this.backend = backend;
    this.producer = new Producer(backend, this.report);
  }

  offer(due: LaneCounts): void {
    this.producer?.offer(due);
  }

  consume(target: DispatchTarget): void {
    if (this.closing) return;
    if (!this.backend) throw new Error('The dispatcher must be open before it hands out offers');
    this.consumer = new Consumer(this.backend, target, this.report);
  }

  async pause(): Promise<void> {
    await this.consumer?.pause();
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    this.onError = undefined;
    await Promise.all([this.consumer?.close(), this.producer?.close()]);
    this.backend?.destroy();
  }

  private readonly report = (error: unknown): void => {
    if (performance.now() - this.reportedAt < REPORT_EVERY_MILLIS) return;
    this.reportedAt = performance.now();
    // Node gives no message when every address of a host refuses.
    const reason =
      (error as NodeJS.ErrnoException).message ||
      (error as NodeJS.ErrnoException).code ||
      messageOf(error);
    // No cause: ioredis attaches the failed command, which for a login holds the password.
    this.onError?.(
      new SystemException(
        `The BullMQ queue "${this.settings.queue}" failed, and its runs wait in the store: ${reason}${remedyFor(reason, this.settings.queue)}`,
        { code: 'DISPATCHER_UNAVAILABLE' },
      ),
    );
  };
}
