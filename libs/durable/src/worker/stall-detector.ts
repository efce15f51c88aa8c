import { SystemException } from '../../../core/src/index.js';

const MAX_RUNS_NAMED = 5;

/** Tells when a worker has had every slot taken for long, and none of its runs has moved. */
export class StallDetector {
  private checkedAt = performance.now();
  private stalledMillis = 0;
  private hasMoved = false;

  constructor(private readonly stallMillis: number) {}

  readonly onProgress = (): void => {
    this.hasMoved = true;
  };

  /** To be called at intervals. Gives an error once for each stall. */
  check(isFull: boolean, runIds: Iterable<string>): SystemException | undefined {
    const { stalledMillis: before, checkedAt, stallMillis } = this;
    this.checkedAt = performance.now();
    this.stalledMillis = isFull && !this.hasMoved ? before + this.checkedAt - checkedAt : 0;
    this.hasMoved = false;
    if (before >= stallMillis || this.stalledMillis < stallMillis) return undefined;
    const named = [...runIds].slice(0, MAX_RUNS_NAMED);
    return new SystemException(
      `This worker is full, and none of its runs has finished a step for ${stallMillis} ms, so it ` +
        `starts no other run. Among them are ${JSON.stringify(named)}. Give steps that may hang a ` +
        'timeout, or raise worker.concurrency. If steps are meant to take this long, raise worker.stallMillis',
      { code: 'WORKER_STALLED', details: { runIds: named } },
    );
  }
}
