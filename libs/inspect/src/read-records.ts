import { nextTurn } from '../../platform/src/internal.js';
import type { JournalRecord, Services } from '../../durable/src/internal.js';

export interface ReadRecord {
  readonly seq: number;
  readonly record: JournalRecord;
  /** The length of its stored text. */
  readonly size: number;
}

const BATCH_SIZE = 500;

export async function readRecords(
  { store, codec }: Services,
  runId: string,
  afterSeq: number,
  limit: number,
): Promise<ReadRecord[]> {
  return (await store.journal(runId, afterSeq, limit)).map((body, index) => {
    const seq = afterSeq + index + 1;
    return { seq, record: codec.decodeRecord(runId, seq, body), size: body.length };
  });
}

/** Yields to the event loop between batches, so that a long journal does not block it. */
export async function* readBatches(
  services: Services,
  runId: string,
  afterSeq: number,
  batchSize: number,
): AsyncGenerator<ReadRecord[]> {
  for (let seq = afterSeq; ; seq += batchSize) {
    const batch = await readRecords(services, runId, seq, batchSize);
    yield batch;
    if (batch.length < batchSize) return;
    await nextTurn();
  }
}

export async function readAllRecords(
  services: Services,
  runId: string,
  afterSeq: number,
): Promise<ReadRecord[]> {
  const records: ReadRecord[] = [];
  for await (const batch of readBatches(services, runId, afterSeq, BATCH_SIZE)) {
    records.push(...batch);
  }
  return records;
}
