import type { EffectRecord, JournalRecord } from '../journal/records.js';
import type { Services } from '../services.js';
import type { LeasedRun } from './leased-run.js';

const MAX_RECORDS_PER_WRITE = 500;

type NewRecord = Extract<JournalRecord, { at: number }>;

/** Writes one run's new records, in order. */
export class JournalWriter {
  private readonly pending: NewRecord[] = [];
  /** How many records the stored journal has. */
  private length: number;
  private cancelRecorded: boolean;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    stored: readonly JournalRecord[],
  ) {
    this.length = stored.length;
    this.cancelRecorded = stored.some(({ kind }) => kind === 'cancel');
  }

  get mustRecordCancel(): boolean {
    return this.leased.cancelRequested && !this.cancelRecorded;
  }

  get hasWork(): boolean {
    return this.pending.length > 0 || this.mustRecordCancel;
  }

  add(record: EffectRecord): void {
    this.pending.push(record);
  }

  /** Only while no write is under way. */
  addFirst(record: EffectRecord): void {
    this.pending.unshift(record);
  }

  /** When the oldest record that is still to be written was made. */
  get waitingSince(): number {
    return this.pending[0]?.at ?? Infinity;
  }

  /** Writes a batch, and gives the records that are now on disk. Calls must not overlap. */
  async write(): Promise<JournalRecord[]> {
    const { store, codec, interpreter } = this.services;
    const { leased, pending } = this;
    const { lease } = leased;
    // A cancellation goes first, so that no outcome behind it lets another step start.
    if (this.mustRecordCancel && pending[0]?.kind !== 'cancel') {
      pending.unshift({ kind: 'cancel', at: interpreter.settings.clock.now() });
    }
    const batch = pending.slice(0, MAX_RECORDS_PER_WRITE);
    const first = this.length + 1;
    const bodies = batch.map((record, index) =>
      codec.encodeRecord(lease.id, first + index, record),
    );
    const cancelSeen = leased.cancelRequested;

    if (!(await leased.withRetry(() => store.append(lease, first, bodies, cancelSeen)))) {
      await leased.renew();
      // `renew` throws if the lease is lost, so the write was refused because of a cancellation. But
      // an earlier try, whose answer was lost, may have been stored before that.
      const written = await leased.withRetry(() => store.journal(lease.id, this.length, 1));
      if (written.length === 0) return [];
    }
    this.length += batch.length;
    this.cancelRecorded ||= batch[0]?.kind === 'cancel';
    return pending.splice(0, batch.length);
  }
}
