/** Counts the runs that a worker may still take up. */
export class Slots {
  /** Called when `free` may have risen, or `isWanted` has become true. */
  onChange: () => void = () => undefined;
  /** Runs that have given their slot away and want one again. They go before any other run. */
  private readonly returning = new Set<() => void>();
  private paused = false;

  /** `unused` is below 0 while runs that could not wait for a slot are at work. */
  constructor(private unused: number) {}

  get free(): number {
    return this.paused ? 0 : Math.max(0, this.unused);
  }

  get isFull(): boolean {
    return this.unused <= 0;
  }

  /** A run that has lent its slot waits to have one again. */
  get isWanted(): boolean {
    return this.returning.size > 0;
  }

  take(count = 1): void {
    this.unused -= count;
  }

  release(count = 1): void {
    this.unused += count;
    for (const grant of this.returning) {
      if (this.unused <= 0) return;
      this.returning.delete(grant);
      grant();
    }
    this.onChange();
  }

  /** Calls `grant`, which has to take the slot, once one is unused. Gives a function to cancel that. */
  whenUnused(grant: () => void): () => void {
    this.returning.add(grant);
    this.onChange();
    return () => this.returning.delete(grant);
  }

  /** While it is paused, the worker takes up no run. */
  setPaused(paused: boolean): void {
    this.paused = paused;
    if (!paused) this.onChange();
  }
}
