/** A counting semaphore that serves its waiters in order, and can be paused and closed. */
export class Semaphore {
  private readonly queue: ((granted: boolean) => void)[] = [];
  private paused = false;
  private closed = false;

  constructor(private permits: number) {}

  private get isAvailable(): boolean {
    return this.permits > 0 && !this.paused && !this.closed && this.queue.length === 0;
  }

  tryAcquire(): boolean {
    if (!this.isAvailable) return false;
    this.permits--;
    return true;
  }

  /** Gives `false` once it is closed. With `first`, the caller goes to the front of the queue. */
  async acquire(first = false): Promise<boolean> {
    if (this.closed) return false;
    return (
      this.tryAcquire() || new Promise((grant) => this.queue[first ? 'unshift' : 'push'](grant))
    );
  }

  release(): void {
    this.permits++;
    this.grantWaiting();
  }

  /** While it is paused, nobody acquires a permit. */
  setPaused(paused: boolean): void {
    this.paused = paused;
    this.grantWaiting();
  }

  close(): void {
    this.closed = true;
    for (const grant of this.queue.splice(0)) grant(false);
  }

  private grantWaiting(): void {
    while (this.permits > 0 && !this.paused && this.queue.length > 0) {
      this.permits--;
      this.queue.shift()!(true);
    }
  }
}
