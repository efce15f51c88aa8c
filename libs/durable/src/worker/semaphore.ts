/** Counts the places on a worker. Those who have to wait get one in order. */
export class Semaphore {
  private readonly queue: ((granted: boolean) => void)[] = [];
  private paused = false;
  private closed = false;

  constructor(private free: number) {}

  get hasRoom(): boolean {
    return this.free > 0 && !this.paused && !this.closed && this.queue.length === 0;
  }

  tryAcquire(): boolean {
    if (!this.hasRoom) return false;
    this.free--;
    return true;
  }

  /** Gives `false` once the slots are closed. */
  async acquire(first = false): Promise<boolean> {
    if (this.closed) return false;
    return (
      this.tryAcquire() || new Promise((grant) => this.queue[first ? 'unshift' : 'push'](grant))
    );
  }

  release(): void {
    this.free++;
    this.serve();
  }

  setPaused(paused: boolean): void {
    this.paused = paused;
    this.serve();
  }

  close(): void {
    this.closed = true;
    for (const grant of this.queue.splice(0)) grant(false);
  }

  private serve(): void {
    while (this.free > 0 && !this.paused && this.queue.length > 0) {
      this.free--;
      this.queue.shift()!(true);
    }
  }
}
