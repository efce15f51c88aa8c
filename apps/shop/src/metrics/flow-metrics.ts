import { Injectable } from '@nestjs/common';
import { OnFlowEvent, type FlowEvent } from 'bareflow';

export interface StepMetrics {
  attempts: number;
  failures: number;
  retries: number;
  totalMillis: number;
}

/** Counts since the start, taken from the event stream alone: no step knows about them. */
@Injectable()
export class FlowMetrics {
  private readonly runsByStatus = new Map<string, number>();
  private readonly steps = new Map<string, StepMetrics>();

  @OnFlowEvent('FlowEnd')
  countRun({ status }: FlowEvent<'FlowEnd'>): void {
    this.runsByStatus.set(status, (this.runsByStatus.get(status) ?? 0) + 1);
  }

  @OnFlowEvent('StepEnd')
  countAttempt({ stepName, entry }: FlowEvent<'StepEnd'>): void {
    const step = this.steps.get(stepName) ?? {
      attempts: 0,
      failures: 0,
      retries: 0,
      totalMillis: 0,
    };
    step.attempts += 1;
    if (!entry.isSuccess()) step.failures += 1;
    if (entry.attempt > 1) step.retries += 1;
    step.totalMillis += entry.endTime - entry.startTime;
    this.steps.set(stepName, step);
  }

  snapshot() {
    return { runs: Object.fromEntries(this.runsByStatus), steps: Object.fromEntries(this.steps) };
  }
}
