import { Performer, type Answer } from '../../../core/src/internal.js';
import type {
  EffectId,
  Outcome,
  ParkRequest,
  PendingRequest,
  WaitWork,
} from '../../../core/src/internal.js';
import { ChildSteps } from '../children/child-steps.js';
import type { DurableHost } from '../host.js';
import type { Playback } from '../journal/playback.js';
import { effectKey } from '../journal/records.js';
import type { WaitEnd } from '../journal/waits.js';
import type { Services } from '../services.js';
import { CallGate, type Obstacles } from './call-gate.js';
import type { Capabilities } from './capabilities.js';
import { RunAbandoned, type LeasedRun } from './leased-run.js';
import { EventOrder } from './event-order.js';
import { Inbox } from './inbox.js';
import { JournalWriter } from './journal-writer.js';
import type { LoadedRun } from './loaded-run.js';
import type { RunSlot } from './run-slot.js';
import { StoredCalls } from './stored-calls.js';
import { WakeTimer } from './wake-timer.js';

/** Why a run can go no further on this worker. */
export interface RunSuspension extends Obstacles {
  /** When its next wait or deadline is due. */
  readonly wakeAt: number;
  readonly parkedOn?: ParkRequest | undefined;
}

/** What a run needs from the worker that it is on. */
export interface Workplace {
  readonly capabilities: Capabilities;
  readonly slot: RunSlot;
  /** Whether other runs are waiting for a slot. */
  isCrowded(): boolean;
  /** Records have been written. */
  onProgress(): void;
  /** No call is in doubt any more, which shows that the run does not crash workers. */
  onNoCallsInDoubt(): void;
}

/** A run keeps a slot that nobody needs through a shorter wait, which is cheaper than suspending. */
const MAX_HELD_WAIT_MILLIS = 1000;

/**
 * Continues a run from where its journal ends: does the work of the open requests, has each
 * outcome written to the store, and only then delivers it to the interpreter. So no step starts
 * before all that it depends on is stored, and a crash repeats only the calls that were under way.
 */
export class Execution {
  private readonly services: Services;
  private readonly playback: Playback;
  private readonly gate: CallGate;
  private childSteps: ChildSteps | undefined;
  private readonly writer: JournalWriter;
  private readonly inbox: Inbox;
  private readonly performer: Performer;
  /** Only a run that has a race needs one. */
  private readonly order: EventOrder | undefined;
  /** The `effectKey` of the event that `order` has chosen. Nothing is written before its record. */
  private chosen: string | undefined;
  /** Work that has started and has given no outcome yet. Waits are not among it. */
  private underWay = 0;
  /** The number of the signal that a wait has taken, until its record is made. */
  private readonly takenSignals = new Map<PendingRequest, number>();
  private writing = false;
  private refreshing = false;
  private askingForPermits = false;
  /** The deadlines whose records have been handed to the writer. */
  private readonly expired = new Set<string>();
  private readonly timer: WakeTimer;
  private finished = false;
  private wake: () => void = () => undefined;
  private advanceRequested = false;
  private fault: { readonly error: unknown } | undefined;

  constructor(
    private readonly host: DurableHost,
    private readonly leased: LeasedRun,
    loaded: LoadedRun,
    private readonly workplace: Workplace,
    /** Whether an earlier activation has emitted the start events of the waits that are open. */
    private readonly waitsAnnounced: boolean,
  ) {
    const services = (this.services = host.services);
    const { history, journal, setup, run } = (this.playback = loaded.playback);
    this.writer = new JournalWriter(services, leased, loaded);
    this.timer = new WakeTimer(services.engine.clock, this.requestAdvance);
    this.inbox = new Inbox(host, leased, loaded);
    this.order = history.plan.hasRace ? new EventOrder(journal) : undefined;
    const performed = { ...setup, origin: run.origin, crash: this.fail };
    const calls = new StoredCalls(services, leased, journal);
    const owner = { startWait: this.startWait.bind(this), onOutcome: this.onOutcome.bind(this) };
    this.performer = new Performer(services.engine, performed, owner, calls);
    const starter = { start: this.start.bind(this), inBackground: this.inBackground.bind(this) };
    this.gate = new CallGate(leased, journal, workplace, calls, this.performer, starter);
  }

  /**
   * Resolves when the run has ended or has to be suspended. All its work starts from this one loop,
   * so it never inherits the async context of whoever sent a signal or fired a timer.
   */
  async proceed(): Promise<RunSuspension> {
    const { waits } = this.playback.journal;
    this.leased.onChange = this.requestAdvance;
    waits.listen(this.finishWait);
    try {
      for (;;) {
        this.advanceRequested = false;
        const suspension = this.advance();
        if (suspension) return suspension;
        if (!this.playback.journal.hasCallsInDoubt()) this.workplace.onNoCallsInDoubt();
        this.leased.idle = !this.advanceRequested;
        if (!this.advanceRequested) await new Promise<void>((resolve) => (this.wake = resolve));
        this.leased.idle = false;
      }
    } finally {
      this.finished = true;
      waits.listen(undefined);
      this.playback.journal.permitted.clear();
      this.leased.onlyWaits = false;
      this.timer.cancel();
      this.performer.close();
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

  /** Starts all that can start now. Gives a value once this worker has nothing left to wait for. */
  private advance(): RunSuspension | undefined {
    const { leased, playback, writer, inbox, order } = this;
    const { journal } = playback;
    if (leased.abandonedBecause) throw new RunAbandoned();
    if (this.fault) throw this.fault.error;
    if (playback.runResult) return { wakeAt: Infinity };

    const now = this.services.engine.clock.now();
    let obstacles: Obstacles | undefined;
    // A parked run only records the end of what is under way. Not even its deadlines count.
    const [parkedOn] = journal.parkedOn;
    const expiring = !parkedOn && !order && this.recordDeadlines(now);
    // New work starts only under a lease that is sure to hold, and with no deadline or
    // cancellation about to be recorded.
    const isHeld = parkedOn !== undefined || expiring || writer.mustRecordCancel || leased.stopping;
    if (leased.leaseMayHaveExpired) this.refresh(() => leased.renew());
    else if (inbox.isBehind) this.refresh(() => inbox.fetch());
    else if (!this.refreshing && !isHeld) {
      obstacles = this.startOpenWork(order?.mayStart(now));
      if (journal.pacer) this.askForPermits(now);
      if (order) this.takeNextEvent(order, now);
      else if (!journal.waits.wakeDue(now, inbox.knownUntil)) this.refresh(() => inbox.catchUp());
    }
    inbox.acknowledge();
    if (writer.hasWork && this.chosen === undefined) this.write();

    const busy = this.writing || this.refreshing || this.underWay > 0;
    if (parkedOn) return busy ? undefined : { wakeAt: Infinity, parkedOn };
    const wakeAt = Math.min(
      journal.waits.next()?.until ?? Infinity,
      journal.firstDeadline()?.until ?? Infinity,
      journal.pacer?.askAt ?? Infinity,
    );
    const isLongWait = wakeAt - now > MAX_HELD_WAIT_MILLIS;
    leased.onlyWaits = !busy;
    // Runs on other workers may be in line for its places.
    const freesPlaces = !busy && leased.row.limits.some(({ hold }) => !hold);
    if (!busy && (leased.stopping || isLongWait || freesPlaces || this.workplace.isCrowded())) {
      return { wakeAt, ...obstacles };
    }

    this.timer.set(wakeAt, now);
    return undefined;
  }

  /** True while a deadline that has passed is on its way into the journal. */
  private recordDeadlines(now: number): boolean {
    const { journal } = this.playback;
    if ((journal.firstDeadline()?.until ?? Infinity) > now) return false;
    for (const [key, { request }] of journal.deadlines) {
      if (request.until > now) continue;
      if (!this.expired.has(key)) this.addRecord(request, null);
      this.expired.add(key);
    }
    return true;
  }

  /** Ends one wait, or records one deadline, so that its record is the next in the journal. */
  private takeNextEvent(order: EventOrder, now: number): void {
    const event = this.writing || this.chosen !== undefined ? undefined : order.due(now);
    if (!event) return;
    const isWait = 'wake' in event;
    const at = isWait ? event.at : event.until;
    // A call that answered earlier goes first, and so may a signal that has not been fetched yet.
    if (this.writer.waitingSince < Math.min(at, now)) return;
    const needsSignals = this.playback.history.plan.takesSignals && !(isWait && event.isSignal);
    if (needsSignals && at > this.inbox.knownUntil) return this.refresh(() => this.inbox.catchUp());
    this.chosen = effectKey(isWait ? event.id : event);
    if (isWait) event.wake();
    else this.addRecord(event, null);
  }

  private startOpenWork(mayStart?: (pending: PendingRequest) => boolean): Obstacles {
    const { journal } = this.playback;
    const obstacles: Obstacles = {};
    for (const pending of journal.unstarted) {
      if (mayStart?.(pending) === false) continue;
      if (journal.calls.has(pending)) this.gate.offer(pending, obstacles);
      else this.start(pending, () => this.performer.perform(pending, journal.doubtAbout(pending)));
    }
    return obstacles;
  }

  private start(pending: PendingRequest, perform: () => void): void {
    const { journal, run } = this.playback;
    journal.unstarted.delete(pending);
    this.underWay++;
    const isInheritedWait = pending.request.kind === 'wait' && journal.inherited.has(pending);
    run.events.muted = isInheritedWait && this.waitsAnnounced;
    perform();
    run.events.muted = false;
  }

  private inBackground(work: Promise<unknown>): void {
    this.underWay++;
    work.then(() => {
      this.underWay--;
      this.requestAdvance();
    }, this.fail);
  }

  private askForPermits(now: number): void {
    const pacer = this.playback.journal.pacer!;
    if (this.askingForPermits || pacer.askAt > now) return;
    this.askingForPermits = true;
    const asked = this.leased.withRetry(() => pacer.askForPermits(now));
    this.inBackground(asked.then(() => (this.askingForPermits = false)));
  }

  private startWait(pending: PendingRequest, wait: WaitWork): void {
    this.underWay--;
    if (wait.child) this.awaitChildStep(pending, this.children.start(pending, wait));
    else this.playback.journal.waits.add(pending, wait);
  }

  private readonly finishWait = (
    pending: PendingRequest,
    { wait, answer, signal }: WaitEnd,
  ): void => {
    if (signal !== undefined) this.takenSignals.set(pending, signal);
    if (wait.child) {
      // A step that only now stops its child has no record to write yet.
      if (signal === undefined && this.chosen === effectKey(wait.id)) this.chosen = undefined;
      return this.awaitChildStep(pending, this.children.onWaitEnd(pending, wait, answer));
    }
    this.underWay++;
    // Not at once, because the interpreter may be in the middle of halting this wait.
    const later = Promise.resolve().then(() => answer);
    this.performer.finishAfter(pending, later);
  };

  private get children(): ChildSteps {
    return (this.childSteps ??= new ChildSteps(this.host, this.leased, this.playback));
  }

  private awaitChildStep(pending: PendingRequest, work: Promise<Answer | undefined>): void {
    const finish = (answer: Answer | undefined) => {
      if (!answer || this.finished) return;
      this.underWay++;
      this.performer.finish(pending, answer);
    };
    this.inBackground(work.then(finish));
  }

  private onOutcome(pending: PendingRequest, outcome: Outcome | null): void {
    const { pacer } = this.playback.journal;
    this.underWay--;
    this.workplace.slot.endCall(pending);
    if (pacer && outcome?.error) {
      this.inBackground(
        this.leased.withRetry(async () => pacer.pauseForRetryAfter(pending, outcome)),
      );
    }
    this.addRecord(pending.request, outcome, this.takenSignals.get(pending));
    this.takenSignals.delete(pending);
    this.requestAdvance();
  }

  private addRecord(id: EffectId, outcome: Outcome | null, signal?: number): void {
    const { kind, path, attempt } = id;
    const at = this.services.engine.clock.now();
    const record = { kind, path, attempt, at, outcome: outcome ?? undefined, signal };
    if (this.chosen === undefined || this.chosen !== effectKey(id)) return this.writer.add(record);
    this.chosen = undefined;
    this.writer.addFirst(record);
  }

  private write(): void {
    if (this.writing) return;
    this.writing = true;
    this.writer
      .write()
      .then((records) => {
        if (this.finished) return;
        for (const record of records) this.playback.deliver(record);
        this.order?.countWrite();
        this.workplace.onProgress();
        this.writing = false;
        this.requestAdvance();
      })
      .catch(this.fail);
  }

  /** Asks the store for news of the run. No new work starts meanwhile. */
  private refresh(ask: () => Promise<void>): void {
    if (this.refreshing) return;
    this.refreshing = true;
    ask().then(() => {
      this.refreshing = false;
      this.requestAdvance();
    }, this.fail);
  }
}
