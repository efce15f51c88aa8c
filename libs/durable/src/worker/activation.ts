import { announceEnd, type RunResult } from '../../../core/src/internal.js';
import { SystemException, type FlowEvent } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { hasEnded, type RunStatus } from '../contracts/run-store.js';
import { UnreadableRun } from '../errors.js';
import type { Playback, RunHistory } from '../journal/playback.js';
import { readHistory, replay, type Services } from '../services.js';
import {
  summarizeEnd,
  summarizePark,
  summarizeWaits,
  readSummary,
  type Summary,
} from '../summary.js';
import type { Capabilities } from './capabilities.js';
import { Execution, type RunSuspension } from './execution.js';
import { RunAbandoned, type LeasedRun, type ReleaseRequest } from './leased-run.js';

/** How an activation ended. `status` is absent when the worker could not release the run. */
export interface ReleaseResult {
  readonly status?: RunStatus;
  readonly dueAt?: number | null;
  readonly runResult?: RunResult;
}

const HOOK_RETRY_MILLIS = 5000;

/**
 * The time from a worker's claim of a run to its release. It reads the run's history, rebuilds the
 * run by replaying that (`Playback`), does new work until the run ends or has to wait
 * (`Execution`), and stores the run's new status.
 */
export class Activation {
  private playback: Playback | undefined;
  /** What the last release of the run stored. */
  private readonly lastSummary: Summary;

  constructor(
    private readonly services: Services,
    private readonly leased: LeasedRun,
    private readonly capabilities: Capabilities,
    /** Called when no call is in doubt any more, which shows that the run does not crash workers. */
    private readonly onNoCallsInDoubt: () => void,
  ) {
    this.lastSummary = readSummary(services, leased.row);
  }

  /** A run that this process has just created comes with its `history`, which saves a read. */
  async run(history?: RunHistory): Promise<ReleaseResult> {
    const { services, leased } = this;
    try {
      // Each claim raises the epoch by one.
      const isFirstClaim = leased.row.epoch === 1;
      history ??= await leased.withRetry(() => readHistory(services, leased.row, isFirstClaim));
      return await this.resumeInHook(history);
    } catch (error) {
      return this.giveUp(error);
    }
  }

  parkAsPoisoned(reason: string): Promise<ReleaseResult> {
    return this.park({ deadly: true, reason }, null);
  }

  /** `needs` names the missing capability. A worker that has it queues the run again. */
  private park(summary: Summary, needs: string | null): Promise<ReleaseResult> {
    return this.release(
      { status: 'parked', summary, needs, inDoubt: this.mayHaveCalled },
      'parked',
    );
  }

  /** Whether this worker or an earlier one may have begun a call that has no record. */
  private get mayHaveCalled(): boolean {
    return this.leased.row.inDoubt || this.playback !== undefined;
  }

  /** Resumes the run inside the app's `aroundRun`. If that never proceeds, the run is queued again. */
  private async resumeInHook(history: RunHistory): Promise<ReleaseResult> {
    const { aroundRun, onError } = this.services.settings;
    if (!aroundRun) return this.resume(history);
    let resumed: Promise<ReleaseResult> | undefined;
    let hookEnded = false;
    const proceed = async () => {
      if (!hookEnded) await (resumed ??= this.resume(history)).catch(() => undefined);
    };
    const { id: runId, attributes, plan } = history;
    try {
      await aroundRun({ runId, flowName: plan.root.name, attributes }, proceed);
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
      summary: this.lastSummary,
      inDoubt: this.leased.row.inDoubt,
    });
  }

  private async resume(history: RunHistory): Promise<ReleaseResult> {
    const { services, leased, lastSummary } = this;
    const playback = (this.playback = await replay(services, history));
    const { run, journal } = playback;
    const { records, input } = history;
    journal.inDoubt = leased.row.inDoubt;
    journal.poisoned = lastSummary.deadly === true;
    run.events.muted = false;
    run.events.sequence = lastSummary.sequence ?? 0;

    const isNew = records.length === 0 && run.events.sequence === 0 && !leased.row.inDoubt;
    const now = run.settings.clock.now();
    if (isNew) run.events.emit('FlowStart', now, undefined, { input });
    else run.events.emit('FlowResumed', now, undefined);

    // The activation that began the open waits has emitted their start events, unless
    // `FlowRuns.retry` has just restarted them.
    const waitsAnnounced = !isNew && records.at(-1)?.kind !== 'retry';
    const execution = new Execution(services, leased, playback, this.capabilities, waitsAnnounced);
    const suspension = await execution.proceed(() => {
      if (!journal.hasCallsInDoubt()) this.onNoCallsInDoubt();
    });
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
    { wakeAt, missing, parkedOn }: RunSuspension,
  ): Promise<ReleaseResult> {
    const inDoubt = journal.hasCallsInDoubt();
    if (parkedOn) {
      const summary = summarizePark(run.redact(parkedOn.error), parkedOn.path);
      return this.release({ status: 'parked', summary, inDoubt }, 'parked');
    }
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
    // A worker that is stopping delivers no signals, so the run is queued for another to check.
    if (this.leased.stopping)
      return this.release({ status: 'queued', summary, inDoubt }, 'shutdown');
    return this.release({ status: 'waiting', dueAt, summary, inDoubt }, 'waiting');
  }

  /**
   * Ends an activation that cannot go on: the lease is lost, the shutdown's grace is over, or the run
   * is unreadable here. The run itself has not failed, so its journal gets no record.
   */
  private async giveUp(error: unknown): Promise<ReleaseResult> {
    const { leased, playback } = this;
    try {
      if (!(error instanceof RunAbandoned)) {
        this.services.settings.onError(error);
        const needs = error instanceof UnreadableRun ? error.needs : null;
        const reason = messageOf(error);
        return await this.park({ reason: playback?.run.mask?.scrub(reason) ?? reason }, needs);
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
      // The lease expires by itself, and another worker takes the run over.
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
    // One more event follows the release, and the next activation numbers its events after that.
    const sequence = this.playback
      ? this.playback.run.events.sequence + 1
      : this.lastSummary.sequence;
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
