import type { DurableHost } from '../host.js';
import type { Signal } from '../journal/records.js';
import { signalBytes } from '../signal-limits.js';
import type { LeasedRun } from './leased-run.js';
import type { LoadedRun } from './loaded-run.js';

/** Fetches a run's signals from the store and passes them to its waits. */
export class Inbox {
  private lastKnownUntil = -Infinity;
  /** What was committed to the outbox before this time had reached the run by its last renewal. */
  private deliveredUntil = -Infinity;

  constructor(
    private readonly host: DurableHost,
    private readonly leased: LeasedRun,
    private readonly loaded: LoadedRun,
  ) {}

  /** The last claim or renewal has told of a signal that has not been fetched. */
  get isBehind(): boolean {
    const { loaded, leased } = this;
    return loaded.playback.history.plan.takesSignals && leased.wakeUps > loaded.signalsFetchedAt;
  }

  /** Every signal that was sent before this time has been fetched. */
  get knownUntil(): number {
    if (this.isBehind) return this.lastKnownUntil;
    const { confirmed } = this.leased;
    const { at, knownSince } = this.host.services.emptyOutbox;
    if (knownSince <= confirmed.monotonic) this.deliveredUntil = Math.max(this.deliveredUntil, at);
    return Math.min(confirmed.now, this.deliveredUntil);
  }

  /** Learns of every signal so far, so that no wait times out past one that came in time. */
  async catchUp(): Promise<void> {
    const { host, leased } = this;
    const now = host.services.engine.clock.now();
    await leased.withRetry(() => host.signals.emptyOutbox(leased.lease.id));
    await leased.renew();
    this.deliveredUntil = now;
  }

  /** Notes what the run has dealt with, for the next renewal or release to store. */
  acknowledge(): void {
    const { leased } = this;
    const { history, journal } = this.loaded.playback;
    if (this.isBehind) return;
    leased.wakeUpsSeen = leased.wakeUps;
    if (history.plan.takesSignals)
      leased.usedSignalBytes = leased.signalBytes - journal.waits.unused.bytes;
  }

  async fetch(): Promise<void> {
    const { store, codec } = this.host.services;
    const { leased, loaded } = this;
    const { wakeUps, confirmed, signalBytes: sentBytes, lease } = leased;
    const { waits } = loaded.playback.journal;
    for (let more = true; more;) {
      const page = await leased.withRetry(() => store.signals(lease.id, waits.unused.lastSeq));
      for (const { seq, sentAt, body } of page.items) {
        if (!waits.unused.isNew(seq)) continue;
        const content = codec.decode(lease.id, 'signal', body) as unknown as Signal;
        waits.receive({ ...content, seq, sentAt, bytes: signalBytes(body) });
      }
      // Later ones are left to the next fetch, or a steady stream would keep the run from them all.
      more = page.more && waits.unused.lastSeq < wakeUps;
    }
    loaded.signalsFetchedAt = leased.wakeUpsSeen = wakeUps;
    leased.usedSignalBytes = sentBytes - waits.unused.bytes;
    this.lastKnownUntil = confirmed.now;
  }
}
