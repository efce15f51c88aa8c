import { nextTurn } from '../../platform/src/internal.js';
import type { JournalRecord, Services } from '../../durable/src/internal.js';

export interface ReadRecord {
  readonly seq: number;
  readonly record: JournalRecord;
  /** The length of its stored text. */
  readonly size: number;
}

const RECORDS_IN_A_READ = 500;

export async function readRecords(
  { store, codec }: Services,
  runId: string,
  after: number,
  most: number,
): Promise<ReadRecord[]> {
  return (await store.journal(runId, after, most)).map((body, index) => {
    const seq = after + index + 1;
    return { seq, record: codec.decodeRecord(runId, seq, body), size: body.length };
  });
}

/** The records after `after`, a batch at a time, so that a long journal lets other work through. */
export async function* readJournal(
  services: Services,
  runId: string,
  after: number,
  batchSize = RECORDS_IN_A_READ,
): AsyncGenerator<ReadRecord[]> {
  for (let seq = after; ; seq += batchSize) {
    const batch = await readRecords(services, runId, seq, batchSize);
    yield batch;
    if (batch.length < batchSize) return;
    await nextTurn();
  }
}
