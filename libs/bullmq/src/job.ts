import { randomInt } from 'node:crypto';
import type { Lane, LaneCounts } from '../../durable/src/internal.js';

/** The counts as JSON text, because PostgreSQL refuses NUL and lone surrogates in job data. */
export type JobData = string;

/**
 * A job is dropped if one with its id is in the queue, so this many is the most that pile up while
 * no worker has room. A worker that has room finds the runs of a dropped job by itself.
 */
const JOB_IDS = 1024;
let nextId = randomInt(JOB_IDS);

export const nextJobId = (): string => `due-${nextId++ % JOB_IDS}`;

export const toJobData = (due: LaneCounts): JobData => JSON.stringify([...due]);

/** A job that version 0.1.0 has left in the queue holds a run's id, and counts for nothing. */
export function toCounts(data: JobData): LaneCounts {
  const entries: unknown = JSON.parse(data);
  return new Map(Array.isArray(entries) ? (entries as [Lane, number][]) : []);
}
