import type { DataRecord } from '../../../core/src/index.js';
import type { Playback } from '../journal/playback.js';
import { isEffectRecord } from '../journal/records.js';
import type { Services } from '../services.js';
import type { LeasedRun } from './leased-run.js';

/** Brings a run's signals from the store to its waits. */
export class Inbox {
  /** Every signal that was sent before this time has been fetched. */
  knownUntil = -Infinity;
  private lastSeq = 0;
  /** Signals from before this stay may be unused, and have not been fetched yet. */
  private behind: boolean;
  private readonly used: ReadonlySet<number | undefined>;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    private readonly playback: Playback,
  ) {
    const { records, plan } = playback.history;
    this.used = new Set(records.filter(isEffectRecord).map(({ signal }) => signal));
    this.behind = plan.durableStep !== undefined && leased.wakeUps > 0;
  }

  get needsRefresh(): boolean {
    return this.behind || this.leased.wakeUps > this.leased.wakeUpsSeen;
  }

  /** Also confirms the lease, and learns of a cancellation. */
  async refresh(): Promise<void> {
    const { store, codec, interpreter } = this.services;
    const { leased } = this;
    const { id } = leased.lease;
    const askedAt = interpreter.settings.clock.now();
    await leased.renew();
    const { wakeUps } = leased;
    if (this.needsRefresh && this.playback.history.plan.durableStep !== undefined) {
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
    this.behind = false;
    leased.wakeUpsSeen = wakeUps;
    this.knownUntil = askedAt;
  }
}
