import type { DispatchTarget, RunDispatcher } from '../contracts/run-dispatcher.js';
import type { Lease } from '../contracts/run-store.js';

/** Further offers are dropped: the runs stay due in the store and are offered again. */
const MAX_PENDING = 10_000;

/** Hands runs to the worker of this process, oldest offer first. */
export class LocalDispatcher implements RunDispatcher {
  /** Run ids by epoch and id, so that a repeated offer adds nothing. A Map keeps their order. */
  private readonly pending = new Map<string, string>();
  private target: DispatchTarget | undefined;
  private working = 0;

  async open(): Promise<void> {}

  offer(runs: readonly Lease[]): void {
    if (!this.target) return;
    for (const { id, epoch } of runs) {
      if (this.pending.size >= MAX_PENDING) break;
      this.pending.set(`${epoch}:${id}`, id);
    }
    queueMicrotask(() => this.handOut());
  }

  consume(target: DispatchTarget): void {
    this.target = target;
  }

  async pause(): Promise<void> {
    this.target = undefined;
    this.pending.clear();
  }

  close(): Promise<void> {
    return this.pause();
  }

  private handOut(): void {
    for (const [key, runId] of this.pending) {
      if (!this.target || this.working >= this.target.concurrency) return;
      this.pending.delete(key);
      this.working++;
      void this.target.work(runId).finally(() => {
        this.working--;
        this.handOut();
      });
    }
  }
}
