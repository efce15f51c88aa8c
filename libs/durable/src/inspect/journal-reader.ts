import { nextTurn } from '../../../core/src/internal.js';
import type { JournalRecord } from '../journal/records.js';
import type { Services } from '../services.js';

export interface ReadRecord {
  readonly seq: number;
  readonly record: JournalRecord;
  /** The length of its stored text. */
  readonly size: number;
}

const RECORDS_IN_A_READ = 500;

/** The records after `after`, a batch at a time, so that a long journal lets other work through. */
export async function* readJournal(
  { store, codec }: Services,
  runId: string,
  after: number,
): AsyncGenerator<ReadRecord[]> {
  for (let seq = after; ;) {
    const bodies = await store.journal(runId, seq, RECORDS_IN_A_READ);
    yield bodies.map((body) => {
      seq++;
      return { seq, record: codec.decodeRecord(runId, seq, body), size: body.length };
    });
    if (bodies.length < RECORDS_IN_A_READ) return;
    await nextTurn();
  }
}
