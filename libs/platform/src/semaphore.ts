/** A counting semaphore that serves its waiters in order, and can be closed. */
export class Semaphore {
  private readonly queue: ((granted: boolean) => void)[] = [];
  private closed = false;

  constructor(private permits: number) {}

  /** Gives `false` once it is closed. With `first`, the caller goes to the front of the queue. */
  async acquire(first = false): Promise<boolean> {
    if (this.closed) return false;
    if (this.permits === 0) {
      return new Promise((grant) => this.queue[first ? 'unshift' : 'push'](grant));
    }
    this.permits--;
    return true;
  }

  release(): void {
    const grant = this.queue.shift();
    if (grant) grant(true);
    else this.permits++;
  }

  /** Holds a permit while `work` runs. Only for a semaphore that is never closed. */
  async use<Value>(work: () => Promise<Value>): Promise<Value> {
    await this.acquire();
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  close(): void {
    this.closed = true;
    for (const grant of this.queue.splice(0)) grant(false);
  }
}
