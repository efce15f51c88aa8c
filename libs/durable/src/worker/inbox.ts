import type { DataRecord } from '../../../core/src/index.js';
import type { Playback } from '../journal/playback.js';
import { isEffectRecord } from '../journal/records.js';
import type { Services } from '../services.js';
import type { HeldRun } from './held-run.js';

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
    private readonly held: HeldRun,
    private readonly playback: Playback,
  ) {
    const { records, plan } = playback.history;
    this.used = new Set(records.filter(isEffectRecord).map(({ signal }) => signal));
    this.behind = plan.durableStep !== undefined && held.nudges > 0;
  }

  get hasNews(): boolean {
    return this.behind || this.held.nudges > this.held.nudgesSeen;
  }

  /** Also confirms the lease, and learns of a cancellation. */
  async refresh(): Promise<void> {
    const { store, codec, interpreter } = this.services;
    const { held } = this;
    const { id } = held.lease;
    const askedAt = interpreter.settings.clock.now();
    await held.renew();
    const { nudges } = held;
    if (this.hasNews && this.playback.history.plan.durableStep !== undefined) {
      const stored = await held.persist(() => store.signals(id, this.lastSeq));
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
    held.nudgesSeen = nudges;
    this.knownUntil = askedAt;
  }
}
