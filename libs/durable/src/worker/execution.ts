import { spawn, type Outcome, type EffectId } from '../../../core/src/internal.js';
import { startTimer } from '../../../platform/src/internal.js';
import type { Playback } from '../journal/playback.js';
import { effectKey } from '../journal/records.js';
import type { OpenWork } from '../journal/stored-journal.js';
import type { Services } from '../services.js';
import type { Capabilities, MissingCapability } from './capabilities.js';
import { RunAbandoned, type LeasedRun } from './leased-run.js';
import { Inbox } from './inbox.js';
import { JournalWriter } from './journal-writer.js';

/** Why a run can go no further on this worker. */
export interface Suspension {
  /** When its next wait or deadline is due. */
  readonly wakeAt: number;
  readonly missing: MissingCapability | undefined;
}

/** A shorter wait is sat out on the worker, which is cheaper than suspending and resuming. */
const MAX_HELD_WAIT_MILLIS = 1000;

/**
 * Takes a run on from where its journal ends: starts the open work, has each outcome written, and
 * only then delivers it to the interpreter.
 */
export class Execution {
  private readonly recorder: JournalWriter;
  private readonly inbox: Inbox;
  /** Work that has started and has given no outcome yet. Waits are among it. */
  private underWay = 0;
  private writing = false;
  private refreshing = false;
  private readonly rung = new Set<string>();
  private timer: { readonly at: number; readonly cancel: () => void } | undefined;
  private over = false;
  private wake: () => void = () => undefined;
  private advanceRequested = false;
  private fault: { readonly error: unknown } | undefined;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    private readonly playback: Playback,
    private readonly capabilities: Capabilities,
    /** Whether listeners heard of the inherited waits when those began. */
    private readonly waitsAnnounced: boolean,
  ) {
    this.recorder = new JournalWriter(services, leased, playback.history.records);
    this.inbox = new Inbox(services, leased, playback);
  }

  /**
   * Resolves when the run has concluded or stands still. All its work starts from this one loop,
   * so it never inherits the async context of whoever sent a signal or fired a timer.
   */
  async proceed(onProgress: () => void): Promise<Suspension> {
    this.leased.onChange = this.requestAdvance;
    try {
      for (;;) {
        this.advanceRequested = false;
        const suspension = this.advance();
        if (suspension) return suspension;
        onProgress();
        this.leased.idle = !this.advanceRequested;
        if (!this.advanceRequested) await new Promise<void>((resolve) => (this.wake = resolve));
        this.leased.idle = false;
      }
    } finally {
      this.over = true;
      this.timer?.cancel();
    }
  }

  private readonly requestAdvance = (): void => {
    this.advanceRequested = true;
    this.wake();
  };

  private readonly fail = (error: unknown): void => {
    this.fault ??= { error };
    this.requestAdvance();
  };

  private advance(): Suspension | undefined {
    const { leased, playback, recorder, inbox } = this;
    const { journal } = playback;
    if (leased.abandonedBecause) throw new RunAbandoned();
    if (this.fault) throw this.fault.error;
    if (playback.conclusion) return { wakeAt: Infinity, missing: undefined };

    const { clock } = this.services.interpreter.settings;
    const now = clock.now();
    let missing: MissingCapability | undefined;
    const ringing = this.ringAlarms(now);
    if (leased.leaseMayHaveExpired || inbox.needsRefresh) this.refresh();
    else if (!this.refreshing && !ringing && !recorder.mustRecordCancel && !leased.stopping) {
      missing = this.startOpenWork();
      if (!journal.waits.wakeDue(now, inbox.knownUntil)) this.refresh();
    }
    if (recorder.hasWork) this.write();

    let wakeAt = journal.waits.next()?.until ?? Infinity;
    for (const { at } of journal.alarms.values()) wakeAt = Math.min(wakeAt, at);
    const busy = this.writing || this.refreshing || this.underWay > journal.waits.size;
    const long = wakeAt - now > MAX_HELD_WAIT_MILLIS;
    if (!busy && (leased.stopping || long)) return { wakeAt, missing };

    if (wakeAt !== this.timer?.at) {
      this.timer?.cancel();
      const ring = () => {
        this.timer = undefined;
        this.requestAdvance();
      };
      const ahead = wakeAt > now && wakeAt !== Infinity;
      this.timer = ahead
        ? { at: wakeAt, cancel: startTimer(clock, wakeAt - now, ring) }
        : undefined;
    }
    return undefined;
  }

  /** True while a deadline that has passed is on its way into the journal. */
  private ringAlarms(now: number): boolean {
    let ringing = false;
    for (const [key, { slot, at }] of this.playback.journal.alarms) {
      if (at > now) continue;
      ringing = true;
      if (!this.rung.has(key)) this.addRecord(slot, null);
      this.rung.add(key);
    }
    return ringing;
  }

  /** Gives what keeps some of the work from starting here, if anything does. */
  private startOpenWork(): MissingCapability | undefined {
    const { journal } = this.playback;
    let missing: MissingCapability | undefined;
    for (const work of journal.unstarted) {
      const unmet = work.slot.willCall?.() ? this.capabilities.missingFor(work.slot) : undefined;
      if (unmet) missing ??= unmet;
      else this.start(work);
    }
    return missing;
  }

  private start(work: OpenWork): void {
    const { journal } = this.playback;
    journal.unstarted.delete(work);
    this.underWay++;
    const finish = (outcome: Outcome | null) => {
      this.underWay--;
      this.addRecord(work.slot, outcome);
      this.requestAdvance();
    };
    journal.quiet = work.inherited && work.slot.kind === 'wait' && this.waitsAnnounced;
    spawn(work.task, finish, this.fail);
    journal.quiet = false;
  }

  private addRecord(slot: EffectId, outcome: Outcome | null): void {
    const { kind, path, attempt } = slot;
    const at = this.services.interpreter.settings.clock.now();
    const signal =
      kind === 'wait' ? this.playback.journal.waits.taken.get(effectKey(slot)) : undefined;
    this.recorder.add({ kind, path, attempt, at, outcome: outcome ?? undefined, signal });
  }

  private write(): void {
    if (this.writing) return;
    this.writing = true;
    this.recorder
      .write()
      .then((records) => {
        if (this.over) return;
        for (const record of records) this.playback.deliver(record);
        this.writing = false;
        this.requestAdvance();
      })
      .catch(this.fail);
  }

  private refresh(): void {
    if (this.refreshing) return;
    this.refreshing = true;
    this.inbox.refresh().then(() => {
      this.refreshing = false;
      this.requestAdvance();
    }, this.fail);
  }
}
