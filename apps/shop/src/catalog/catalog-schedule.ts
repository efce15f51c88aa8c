import { Injectable } from '@nestjs/common';
import { Cron, CronExpression } from '@nestjs/schedule';
import { FlowRuns } from 'bareflow/durable';

const MINUTE = 60_000;

@Injectable()
export class CatalogSchedule {
  constructor(private readonly runs: FlowRuns) {}

  /** Every replica fires. They all name the same tick, so they all get the same run. */
  @Cron(CronExpression.EVERY_MINUTE, { name: 'sync-catalog' })
  async sync(): Promise<void> {
    // The nearest minute, because a timer can fire a little early as well as late.
    const tick = new Date(Math.round(Date.now() / MINUTE) * MINUTE).toISOString();
    await this.runs.start('sync-catalog', { cursor: 0 }, { runId: `sync-catalog-${tick}` });
  }
}
