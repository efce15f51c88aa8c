import { createHash } from 'node:crypto';
import type { Lease } from '../../durable/src/internal.js';

/** The run id as JSON text, because PostgreSQL refuses NUL and lone surrogates in job data. */
export type JobData = string;

export const toJobData = (runId: string): JobData => JSON.stringify(runId);
export const toRunId = (data: JobData): string => JSON.parse(data) as string;

/** A run id is any text, while BullMQ refuses job ids such as `123` and `a:b`. */
export function jobIdOf({ id, epoch }: Lease): string {
  return `${createHash('sha256').update(toJobData(id)).digest('hex').slice(0, 32)}-${epoch}`;
}
