import type { Counter, Histogram, Meter } from '@opentelemetry/api';
import type { FlowEvent } from '../../libs/core/src/index.js';
import { hasLostRace } from '../../libs/core/src/internal.js';

/** From a quick call to a wait of a week. */
const BUCKET_SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, 86_400, 604_800];

/** Every label is a name from a flow file or one of a few words: never an id, path or message. */
export class FlowMetrics {
  readonly #runs: Counter;
  readonly #runDuration: Histogram;
  readonly #suspensions: Counter;
  readonly #attempts: Counter;
  readonly #attemptDuration: Histogram;

  constructor(meter: Meter) {
    const counter = (name: string, description: string) =>
      meter.createCounter(name, { description });
    const histogram = (name: string, description: string) =>
      meter.createHistogram(name, {
        description,
        unit: 's',
        advice: { explicitBucketBoundaries: BUCKET_SECONDS },
      });
    this.#runs = counter('bareflow.runs', 'Runs that have ended');
    this.#runDuration = histogram('bareflow.run.duration', 'From the start of a run to its end');
    this.#suspensions = counter('bareflow.suspensions', 'Times that a durable run left a worker');
    this.#attempts = counter('bareflow.attempts', 'Attempts of steps and compensations');
    this.#attemptDuration = histogram('bareflow.attempt.duration', 'The length of an attempt');
  }

  onEvent(event: FlowEvent): void {
    const flow = event.flowName;
    if (event.type === 'FlowSuspended') this.#suspensions.add(1, { flow, reason: event.reason });
    else if (event.type === 'FlowEnd') {
      const labels = { flow, status: event.status };
      this.#runs.add(1, labels);
      this.#runDuration.record(secondsOf(event), labels);
    } else if (event.type === 'StepEnd' || event.type === 'CompensationEnd') {
      const { stepName: step, compensation, error } = event.entry;
      const outcome = hasLostRace(error) ? 'lost' : (error?.kind ?? 'success');
      const labels = { flow, step, compensation, outcome };
      this.#attempts.add(1, labels);
      this.#attemptDuration.record(secondsOf(event), labels);
    }
  }
}

/** A durable run may have started on a machine whose clock is ahead. */
const secondsOf = ({ startTime, timestamp }: { startTime: number; timestamp: number }): number =>
  Math.max(0, timestamp - startTime) / 1000;
