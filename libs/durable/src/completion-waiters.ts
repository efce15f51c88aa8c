import type { RunResult } from '../../core/src/internal.js';
import { hasEnded } from './contracts/run-store.js';
import { shutDown, unknownRun } from './errors.js';
import type { Services } from './services.js';

interface Watcher {
  readonly resolve: (conclusion: RunResult | undefined) => void;
  readonly reject: (error: unknown) => void;
}

const FIRST_POLL_MILLIS = 20;
const MAX_POLL_MILLIS = 500;
const IDS_IN_A_POLL = 1000;

/** Waits for runs to end. One that ends here is reported at once; one query asks about the rest. */
export class CompletionWaiters {
  private readonly watchers = new Map<string, Set<Watcher>>();
  private timer: NodeJS.Timeout | undefined;
  private delay = FIRST_POLL_MILLIS;
  private closed = false;

  constructor(
    private readonly services: Services,
    private readonly isHere: (runId: string) => boolean,
  ) {}

  /** Gives the conclusion if the run ended in this process, which saves reading it back. */
  wait(runId: string, signal?: AbortSignal): Promise<RunResult | undefined> {
    let watcher: Watcher;
    const abort = () => {
      const others = this.watchers.get(runId);
      if (others?.delete(watcher) && others.size === 0) this.watchers.delete(runId);
      watcher.reject(signal?.reason);
    };
    return new Promise<RunResult | undefined>((resolve, reject) => {
      if (this.closed) throw shutDown();
      signal?.throwIfAborted();
      watcher = { resolve, reject };
      this.watchers.set(runId, (this.watchers.get(runId) ?? new Set<Watcher>()).add(watcher));
      signal?.addEventListener('abort', abort);
      if (!this.timer || this.delay > FIRST_POLL_MILLIS) this.schedule(FIRST_POLL_MILLIS);
    }).finally(() => signal?.removeEventListener('abort', abort));
  }

  report(runId: string, conclusion: RunResult | undefined): void {
    for (const { resolve } of this.take(runId)) resolve(conclusion);
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const runId of this.watchers.keys())
      for (const { reject } of this.take(runId)) reject(shutDown());
  }

  private take(runId: string): Iterable<Watcher> {
    const watchers = this.watchers.get(runId) ?? [];
    this.watchers.delete(runId);
    return watchers;
  }

  private schedule(delay: number): void {
    clearTimeout(this.timer);
    this.delay = delay;
    const timer = setTimeout(() => {
      // A store that is away for a while is no reason to stop waiting.
      void this.poll()
        .catch(this.services.settings.onError)
        .then(() => {
          if (this.timer !== timer) return;
          this.timer = undefined;
          if (this.watchers.size > 0) this.schedule(Math.min(delay * 1.5, MAX_POLL_MILLIS));
        });
    }, delay);
    this.timer = timer;
  }

  private async poll(): Promise<void> {
    const elsewhere = [...this.watchers.keys()].filter((runId) => !this.isHere(runId));
    for (let start = 0; start < elsewhere.length; start += IDS_IN_A_POLL) {
      const ids = elsewhere.slice(start, start + IDS_IN_A_POLL);
      const statuses = await this.services.store.statuses(ids);
      for (const runId of ids) {
        const status = statuses.get(runId);
        if (!status) for (const { reject } of this.take(runId)) reject(unknownRun(runId));
        else if (hasEnded(status)) this.report(runId, undefined);
      }
    }
  }
}
