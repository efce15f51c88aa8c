import type { RunStatus } from '../../durable/src/index.js';
import {
  isEffectRecord,
  UnreadableRun,
  type JournalRecord,
  type Services,
} from '../../durable/src/internal.js';
import { readJournal } from './journal-reader.js';
import { stepOf } from './paths.js';
import type { FlowStatistics } from './shapes.js';

const MAX_RUNS = 100;
const MAX_RECORDS_OF_A_RUN = 1000;
/** Few, because one record may hold megabytes. */
const RECORDS_IN_A_READ = 50;
const MAX_RECORDS = 10_000;
const MAX_CHARACTERS = 16_000_000;

const percentile = (sorted: readonly number[], share: number): number =>
  sorted[Math.ceil(sorted.length * share) - 1]!;

/** Looks at a flow's latest runs, and at fewer of them when they are long. */
export async function sampleStatistics(
  services: Services,
  flowName: string,
): Promise<FlowStatistics> {
  const byStatus: Partial<Record<RunStatus, number>> = {};
  const steps = new Map<string, { failures: number; millis: number[] }>();
  let [runs, records, characters] = [0, 0, 0];
  const count = (record: JournalRecord) => {
    const outcome = isEffectRecord(record) ? record.outcome : undefined;
    if (!outcome || outcome.skipped || outcome.compensation) return;
    const step = stepOf(outcome.path);
    const seen = steps.get(step) ?? { failures: 0, millis: [] };
    steps.set(step, seen);
    seen.millis.push(outcome.endTime - outcome.startTime);
    if (outcome.error && outcome.decision !== 'interrupted') seen.failures++;
  };

  for (const { id, status } of await services.store.list({ flowName, limit: MAX_RUNS })) {
    if (records >= MAX_RECORDS || characters >= MAX_CHARACTERS) break;
    runs++;
    byStatus[status] = (byStatus[status] ?? 0) + 1;
    try {
      const limit = records + MAX_RECORDS_OF_A_RUN;
      for await (const batch of readJournal(services, id, 0, RECORDS_IN_A_READ)) {
        for (const { record, size } of batch) {
          records++;
          characters += size;
          count(record);
        }
        if (records >= limit || characters >= MAX_CHARACTERS) break;
      }
    } catch (error) {
      if (!(error instanceof UnreadableRun)) throw error;
    }
  }
  return {
    runs,
    byStatus,
    steps: [...steps].map(([step, { failures, millis }]) => {
      millis.sort((one, other) => one - other);
      const [medianMillis, p95Millis] = [percentile(millis, 0.5), percentile(millis, 0.95)];
      return { step, attempts: millis.length, failures, medianMillis, p95Millis };
    }),
  };
}
