/** Runs a chore at intervals of real time, and sooner on request. It never overlaps itself. */
export class PeriodicTask {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private again = false;
  private stopped = false;

  constructor(
    private readonly chore: () => Promise<void>,
    private readonly everyMillis: number,
    private readonly onError: (error: unknown) => void,
  ) {}

  readonly runNow = (): void => {
    if (this.stopped) return;
    this.again = this.running !== undefined;
    if (this.again) return;
    clearTimeout(this.timer);
    this.running = this.chore()
      .catch(this.onError)
      .then(() => {
        this.running = undefined;
        if (!this.stopped) this.timer = setTimeout(this.runNow, this.again ? 0 : this.everyMillis);
      });
  };

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.running;
  }
}
