import { spawn, type Outcome, type EffectId } from '../../../core/src/internal.js';
import { startTimer } from '../../../platform/src/internal.js';
import type { Playback } from '../journal/playback.js';
import { effectKey } from '../journal/records.js';
import type { OpenWork } from '../journal/stored-journal.js';
import type { Services } from '../services.js';
import type { Abilities, Lack } from './abilities.js';
import { RunLeft, type HeldRun } from './held-run.js';
import { Inbox } from './inbox.js';
import { Recorder } from './recorder.js';

/** Why a run can go no further on this worker. */
export interface Standstill {
  /** When its next wait or deadline is due. */
  readonly wakeAt: number;
  readonly lack: Lack | undefined;
}

/** A shorter wait is sat out on the worker, which is cheaper than suspending and resuming. */
const MAX_HELD_WAIT_MILLIS = 1000;

/**
 * Takes a run on from where its journal ends: starts the open work, has each outcome written, and
 * only then delivers it to the interpreter.
 */
export class Execution {
  private readonly recorder: Recorder;
  private readonly inbox: Inbox;
  /** Work that has started and has given no outcome yet. Waits are among it. */
  private underWay = 0;
  private writing = false;
  private refreshing = false;
  private readonly rung = new Set<string>();
  private timer: { readonly at: number; readonly cancel: () => void } | undefined;
  private over = false;
  private wake: () => void = () => undefined;
  private stirred = false;
  private fault: { readonly error: unknown } | undefined;

  constructor(
    private readonly services: Services,
    private readonly held: HeldRun,
    private readonly playback: Playback,
    private readonly abilities: Abilities,
    /** Whether listeners heard of the inherited waits when those began. */
    private readonly waitsAnnounced: boolean,
  ) {
    this.recorder = new Recorder(services, held, playback.history.records);
    this.inbox = new Inbox(services, held, playback);
  }

  /**
   * Resolves when the run has concluded or stands still. All its work starts from this one loop,
   * so it never inherits the async context of whoever sent a signal or fired a timer.
   */
  async proceed(onProgress: () => void): Promise<Standstill> {
    this.held.onChange = this.stir;
    try {
      for (;;) {
        this.stirred = false;
        const standstill = this.advance();
        if (standstill) return standstill;
        onProgress();
        this.held.resting = !this.stirred;
        if (!this.stirred) await new Promise<void>((resolve) => (this.wake = resolve));
        this.held.resting = false;
      }
    } finally {
      this.over = true;
      this.timer?.cancel();
    }
  }

  private readonly stir = (): void => {
    this.stirred = true;
    this.wake();
  };

  private readonly fail = (error: unknown): void => {
    this.fault ??= { error };
    this.stir();
  };

  private advance(): Standstill | undefined {
    const { held, playback, recorder, inbox } = this;
    const { journal } = playback;
    if (held.leftBecause) throw new RunLeft();
    if (this.fault) throw this.fault.error;
    if (playback.conclusion) return { wakeAt: Infinity, lack: undefined };

    const { clock } = this.services.interpreter.settings;
    const now = clock.now();
    let lack: Lack | undefined;
    const ringing = this.ringAlarms(now);
    if (held.leaseInDoubt || inbox.hasNews) this.refresh();
    else if (!this.refreshing && !ringing && !recorder.owesCancel && !held.stopping) {
      lack = this.startOpenWork();
      if (!journal.waits.wakeDue(now, inbox.knownUntil)) this.refresh();
    }
    if (recorder.hasWork) this.write();

    let wakeAt = journal.waits.next()?.until ?? Infinity;
    for (const { at } of journal.alarms.values()) wakeAt = Math.min(wakeAt, at);
    const busy = this.writing || this.refreshing || this.underWay > journal.waits.size;
    const long = wakeAt - now > MAX_HELD_WAIT_MILLIS;
    if (!busy && (held.stopping || long)) return { wakeAt, lack };

    if (wakeAt !== this.timer?.at) {
      this.timer?.cancel();
      const ring = () => {
        this.timer = undefined;
        this.stir();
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
  private startOpenWork(): Lack | undefined {
    const { journal } = this.playback;
    let lack: Lack | undefined;
    for (const work of journal.unstarted) {
      const lacking = work.slot.willCall?.() ? this.abilities.lackFor(work.slot) : undefined;
      if (lacking) lack ??= lacking;
      else this.start(work);
    }
    return lack;
  }

  private start(work: OpenWork): void {
    const { journal } = this.playback;
    journal.unstarted.delete(work);
    this.underWay++;
    const finish = (outcome: Outcome | null) => {
      this.underWay--;
      this.addRecord(work.slot, outcome);
      this.stir();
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
        this.stir();
      })
      .catch(this.fail);
  }

  private refresh(): void {
    if (this.refreshing) return;
    this.refreshing = true;
    this.inbox.refresh().then(() => {
      this.refreshing = false;
      this.stir();
    }, this.fail);
  }
}
