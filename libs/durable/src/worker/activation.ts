import { announceEnd, type RunResult } from '../../../core/src/internal.js';
import { SystemException, type FlowEvent } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { hasEnded, type RunStatus } from '../contracts/run-store.js';
import { UnreadableRun } from '../errors.js';
import type { Playback, RunHistory } from '../journal/playback.js';
import { readHistory, replay, type Services } from '../services.js';
import { summarizeEnd, summarizeWaits, readSummary, type Summary } from '../summary.js';
import type { Capabilities } from './capabilities.js';
import { Execution, type Suspension } from './execution.js';
import { RunAbandoned, type LeasedRun, type ReleaseRequest } from './leased-run.js';

/** How a worker left a run. `status` is absent when the store did not take its word. */
export interface ReleaseResult {
  readonly status?: RunStatus;
  readonly dueAt?: number | null;
  readonly runResult?: RunResult;
}

const HOOK_RETRY_MILLIS = 5000;

/** One stay of a run on this worker: load it, take it as far as it goes, and let it go. */
export class Activation {
  private playback: Playback | undefined;
  private readonly earlier: Summary;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    private readonly capabilities: Capabilities,
    /** Called once no call is left that an earlier worker may have died of. */
    private readonly onProven: () => void,
  ) {
    this.earlier = readSummary(services, leased.row);
  }

  /** A run that was started here comes with its `history`, and needs no reading. */
  async run(history?: RunHistory): Promise<ReleaseResult> {
    const { services, leased } = this;
    try {
      history ??= await leased.withRetry(() =>
        readHistory(services, leased.row, leased.row.epoch === 1),
      );
      return await this.withinHook(history);
    } catch (error) {
      return this.giveUp(error);
    }
  }

  park(reason: string, more: Summary = {}, needs: string | null = null): Promise<ReleaseResult> {
    const summary = { ...more, reason };
    return this.release(
      { status: 'parked', summary, needs, inDoubt: this.mayHaveCalled },
      'parked',
    );
  }

  private get mayHaveCalled(): boolean {
    return this.leased.row.inDoubt || this.playback !== undefined;
  }

  private async withinHook(history: RunHistory): Promise<ReleaseResult> {
    const { aroundRun, onError } = this.services.settings;
    if (!aroundRun) return this.resume(history);
    let resumed: Promise<ReleaseResult> | undefined;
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
    return this.release({
      status: 'queued',
      dueAt,
      summary: this.earlier,
      inDoubt: this.leased.row.inDoubt,
    });
  }

  private async resume(history: RunHistory): Promise<ReleaseResult> {
    const { services, leased, earlier } = this;
    const playback = (this.playback = await replay(services, history));
    const { run, journal } = playback;
    const { records, input } = history;
    journal.inDoubt = leased.row.inDoubt;
    journal.poisoned = earlier.deadly === true;
    run.events.muted = false;
    run.events.sequence = earlier.sequence ?? 0;

    const first = records.length === 0 && run.events.sequence === 0 && !leased.row.inDoubt;
    const now = run.settings.clock.now();
    if (first) run.events.emit('FlowStart', now, undefined, { input });
    else run.events.emit('FlowResumed', now, undefined);

    const announced = !first && records.at(-1)?.kind !== 'retry';
    const execution = new Execution(services, leased, playback, this.capabilities, announced);
    const suspension = await execution.proceed(() => journal.hasCallsInDoubt() || this.onProven());
    const { runResult } = playback;
    if (!runResult) return this.suspend(playback, suspension);

    const { status } = runResult.result;
    const released = await this.release({
      status,
      summary: summarizeEnd(runResult),
      inDoubt: false,
    });
    if (!released.status) return released;
    announceEnd(run, runResult, history.startedAt);
    return { ...released, runResult };
  }

  private suspend(
    { journal, run }: Playback,
    { wakeAt, missing }: Suspension,
  ): Promise<ReleaseResult> {
    const inDoubt = journal.hasCallsInDoubt();
    const dueAt = wakeAt === Infinity ? null : Math.min(Math.ceil(wakeAt), Number.MAX_SAFE_INTEGER);
    const summary = {
      waitingFor: summarizeWaits(journal.waits, run.mask),
      reason: missing?.reason,
    };
    if (missing) {
      return this.release(
        { status: 'parked', dueAt, needs: missing.needs, summary, inDoubt },
        'parked',
      );
    }
    // A worker that is stopping hands no signal to a wait, so the next one has to look.
    if (this.leased.stopping)
      return this.release({ status: 'queued', summary, inDoubt }, 'shutdown');
    return this.release({ status: 'waiting', dueAt, summary, inDoubt }, 'waiting');
  }

  /** Nothing is recorded as a failure of the run: it is not the run that failed. */
  private async giveUp(error: unknown): Promise<ReleaseResult> {
    const { leased, playback } = this;
    try {
      if (!(error instanceof RunAbandoned)) {
        this.services.settings.onError(error);
        const needs = error instanceof UnreadableRun ? error.needs : null;
        const reason = messageOf(error);
        return await this.park(playback?.run.mask?.scrub(reason) ?? reason, {}, needs);
      }
      if (leased.abandonedBecause === 'shutdown' && !leased.releasing) {
        return await this.release(
          { status: 'queued', summary: {}, inDoubt: this.mayHaveCalled },
          'shutdown',
        );
      }
      this.announceSuspension(leased.abandonedBecause ?? 'leaseLost', null);
      return {};
    } catch (failure) {
      // The lease runs out by itself, and another worker takes the run over.
      if (!(failure instanceof RunAbandoned)) this.services.settings.onError(failure);
      return {};
    } finally {
      if (playback) playback.run.events.muted = true;
      const text = 'This worker has given the run up. Another goes on with it';
      playback?.run.scope.abort(new SystemException(text, { code: 'HANDED_OVER' }));
    }
  }

  private async release(
    request: ReleaseRequest,
    reason?: SuspensionReason,
  ): Promise<ReleaseResult> {
    // The event that follows the write has the next number.
    const sequence = this.playback ? this.playback.run.events.sequence + 1 : this.earlier.sequence;
    const status = await this.leased.release({
      ...request,
      summary: { ...request.summary, sequence },
    });
    if (!status) this.announceSuspension('leaseLost', null);
    else if (reason && !hasEnded(status)) this.announceSuspension(reason, request.dueAt ?? null);
    return { status, dueAt: status === request.status ? request.dueAt : undefined };
  }

  private announceSuspension(reason: SuspensionReason, until: number | null): void {
    const run = this.playback?.run;
    run?.events.emit('FlowSuspended', run.settings.clock.now(), undefined, { reason, until });
  }
}

type SuspensionReason = FlowEvent<'FlowSuspended'>['reason'];
