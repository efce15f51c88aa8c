import type { DataRecord } from '../../../core/src/index.js';
import type { Playback } from '../journal/playback.js';
import { isEffectRecord } from '../journal/records.js';
import type { Services } from '../services.js';
import type { LeasedRun } from './leased-run.js';

/** Fetches a run's signals from the store and passes them to its waits. */
export class Inbox {
  /** Every signal that was sent before this time has been fetched. */
  knownUntil = -Infinity;
  private lastSeq = 0;
  /** Signals from before this activation may be unused, and have not been fetched yet. */
  private mayHaveOldSignals: boolean;
  /** The numbers of the signals that the journal shows a wait to have taken. */
  private readonly used: ReadonlySet<number | undefined>;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    private readonly playback: Playback,
  ) {
    const { records, plan } = playback.history;
    this.used = new Set(records.filter(isEffectRecord).map(({ signal }) => signal));
    this.mayHaveOldSignals = plan.takesSignals && leased.wakeUps > 0;
  }

  get needsRefresh(): boolean {
    return this.mayHaveOldSignals || this.leased.wakeUps > this.leased.wakeUpsSeen;
  }

  /** Renews the lease first, which tells whether there are new signals or a cancellation. */
  async refresh(): Promise<void> {
    const { store, codec, interpreter } = this.services;
    const { leased } = this;
    const { id } = leased.lease;
    const askedAt = interpreter.settings.clock.now();
    await leased.renew();
    const { wakeUps } = leased;
    if (this.needsRefresh && this.playback.history.plan.takesSignals) {
      const stored = await leased.withRetry(() => store.signals(id, this.lastSeq));
      this.lastSeq = stored.at(-1)?.seq ?? this.lastSeq;
      const fresh = stored.filter(({ seq }) => !this.used.has(seq));
      const signals = fresh.map(({ seq, sentAt, body }) => {
        const { name, key, payload } = codec.decode(id, 'signal', body);
        return {
          seq,
          sentAt,
          name: name as string,
          key: key as string,
          payload: payload as DataRecord,
        };
      });
      this.playback.journal.waits.receive(signals);
    }
    this.mayHaveOldSignals = false;
    leased.wakeUpsSeen = wakeUps;
    this.knownUntil = askedAt;
  }
}
