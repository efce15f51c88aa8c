import { Injectable } from '@nestjs/common';

/** Makes one run fail for a temporary reason, so that there is something to retry. */
@Injectable()
export class SimulatedOutage {
  private runId: string | undefined;

  async during(runId: string, work: () => Promise<void>): Promise<void> {
    this.runId = runId;
    await work().finally(() => (this.runId = undefined));
  }

  check(runId: string): void {
    if (runId === this.runId) throw new Error('The price list is unreachable (a simulated outage)');
  }
}
