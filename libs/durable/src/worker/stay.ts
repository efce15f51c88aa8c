import { announceEnd, type RunResult } from '../../../core/src/internal.js';
import { SystemException, type FlowEvent } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { hasEnded, type RunStatus } from '../contracts/run-store.js';
import { UnreadableRun } from '../errors.js';
import type { Playback, RunHistory } from '../journal/playback.js';
import { readHistory, replay, type Services } from '../services.js';
import { summariseEnd, summariseWaits, summaryOf, type Summary } from '../summary.js';
import type { Abilities } from './abilities.js';
import { Execution, type Standstill } from './execution.js';
import { RunLeft, type HeldRun, type Parting } from './held-run.js';

/** How a worker left a run. `status` is absent when the store did not take its word. */
export interface Departure {
  readonly status?: RunStatus;
  readonly dueAt?: number | null;
  readonly conclusion?: RunResult;
}

const HOOK_RETRY_MILLIS = 5000;

/** One stay of a run on this worker: load it, take it as far as it goes, and let it go. */
export class Stay {
  private playback: Playback | undefined;
  private readonly earlier: Summary;

  constructor(
    private readonly services: Services,
    private readonly held: HeldRun,
    private readonly abilities: Abilities,
    /** Called once no call is left that an earlier worker may have died of. */
    private readonly onProven: () => void,
  ) {
    this.earlier = summaryOf(services, held.row);
  }

  /** A run that was started here comes with its `history`, and needs no reading. */
  async carryOut(history?: RunHistory): Promise<Departure> {
    const { services, held } = this;
    try {
      history ??= await held.persist(() => readHistory(services, held.row, held.row.epoch === 1));
      return await this.withinHook(history);
    } catch (error) {
      return this.giveUp(error);
    }
  }

  park(reason: string, more: Summary = {}, needs: string | null = null): Promise<Departure> {
    const summary = { ...more, reason };
    return this.depart({ status: 'parked', summary, needs, cutOff: this.mayHaveCalled }, 'parked');
  }

  private get mayHaveCalled(): boolean {
    return this.held.row.cutOff || this.playback !== undefined;
  }

  private async withinHook(history: RunHistory): Promise<Departure> {
    const { aroundRun, onError } = this.services.settings;
    if (!aroundRun) return this.resume(history);
    let resumed: Promise<Departure> | undefined;
    let hookEnded = false;
    const proceed = async () => {
      if (!hookEnded) await (resumed ??= this.resume(history)).catch(() => undefined);
    };
    const { id: runId, attributes, plan } = history;
    try {
      await aroundRun({ runId, flowName: plan.root.definition.name, attributes }, proceed);
      if (!resumed) throw new Error('it ended without calling proceed()');
    } catch (cause) {
      const text = `aroundRun failed for run ${JSON.stringify(runId)}: ${messageOf(cause)}`;
      onError(new SystemException(text, { code: 'AROUND_RUN_FAILED', cause }));
    }
    hookEnded = true;
    if (resumed) return resumed;
    const dueAt = this.services.interpreter.settings.clock.now() + HOOK_RETRY_MILLIS;
    return this.depart({
      status: 'queued',
      dueAt,
      summary: this.earlier,
      cutOff: this.held.row.cutOff,
    });
  }

  private async resume(history: RunHistory): Promise<Departure> {
    const { services, held, earlier } = this;
    const playback = (this.playback = await replay(services, history));
    const { run, journal } = playback;
    const { records, input } = history;
    journal.cutOff = held.row.cutOff;
    journal.deadly = earlier.deadly === true;
    journal.quiet = false;
    run.events.sequence = earlier.sequence ?? 0;

    const first = records.length === 0 && run.events.sequence === 0 && !held.row.cutOff;
    const now = run.settings.clock.now();
    if (first) run.events.emit('FlowStart', now, undefined, { input });
    else run.events.emit('FlowResumed', now, undefined);

    const announced = !first && records.at(-1)?.kind !== 'retry';
    const execution = new Execution(services, held, playback, this.abilities, announced);
    const standstill = await execution.proceed(() => journal.hasCutOffCalls() || this.onProven());
    const { conclusion } = playback;
    if (!conclusion) return this.suspend(playback, standstill);

    const { status } = conclusion.result;
    const departure = await this.depart({
      status,
      summary: summariseEnd(conclusion),
      cutOff: false,
    });
    if (!departure.status) return departure;
    announceEnd(run, conclusion, history.startedAt);
    return { ...departure, conclusion };
  }

  private suspend({ journal, run }: Playback, { wakeAt, lack }: Standstill): Promise<Departure> {
    const cutOff = journal.hasCutOffCalls();
    const dueAt = wakeAt === Infinity ? null : Math.min(Math.ceil(wakeAt), Number.MAX_SAFE_INTEGER);
    const summary = { waitingFor: summariseWaits(journal.waits, run.mask), reason: lack?.reason };
    if (lack) {
      return this.depart({ status: 'parked', dueAt, needs: lack.needs, summary, cutOff }, 'parked');
    }
    // A worker that is stopping hands no signal to a wait, so the next one has to look.
    if (this.held.stopping) return this.depart({ status: 'queued', summary, cutOff }, 'shutdown');
    return this.depart({ status: 'waiting', dueAt, summary, cutOff }, 'waiting');
  }

  /** Nothing is recorded as a failure of the run: it is not the run that failed. */
  private async giveUp(error: unknown): Promise<Departure> {
    const { held, playback } = this;
    try {
      if (!(error instanceof RunLeft)) {
        this.services.settings.onError(error);
        const needs = error instanceof UnreadableRun ? error.needs : null;
        const reason = messageOf(error);
        return await this.park(playback?.run.mask?.scrub(reason) ?? reason, {}, needs);
      }
      if (held.leftBecause === 'shutdown' && !held.releasing) {
        return await this.depart(
          { status: 'queued', summary: {}, cutOff: this.mayHaveCalled },
          'shutdown',
        );
      }
      this.announceSuspension(held.leftBecause ?? 'leaseLost', null);
      return {};
    } catch (failure) {
      // The lease runs out by itself, and another worker takes the run over.
      if (!(failure instanceof RunLeft)) this.services.settings.onError(failure);
      return {};
    } finally {
      if (playback) playback.journal.quiet = true;
      const text = 'This worker has given the run up. Another goes on with it';
      playback?.run.scope.abort(new SystemException(text, { code: 'HANDED_OVER' }));
    }
  }

  private async depart(parting: Parting, reason?: SuspensionReason): Promise<Departure> {
    // The event that follows the write has the next number.
    const sequence = this.playback ? this.playback.run.events.sequence + 1 : this.earlier.sequence;
    const status = await this.held.release({
      ...parting,
      summary: { ...parting.summary, sequence },
    });
    if (!status) this.announceSuspension('leaseLost', null);
    else if (reason && !hasEnded(status)) this.announceSuspension(reason, parting.dueAt ?? null);
    return { status, dueAt: status === parting.status ? parting.dueAt : undefined };
  }

  private announceSuspension(reason: SuspensionReason, until: number | null): void {
    const run = this.playback?.run;
    run?.events.emit('FlowSuspended', run.settings.clock.now(), undefined, { reason, until });
  }
}

type SuspensionReason = FlowEvent<'FlowSuspended'>['reason'];
