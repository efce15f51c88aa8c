import { Run, startRun, type RunResult } from '../../../core/src/internal.js';
import type { Plan, RunSetup, Settings } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { nextTurn } from '../../../platform/src/internal.js';
import type { Codec } from '../codec/codec.js';
import { UnreadableRun } from '../errors.js';
import { isEffectRecord, type JournalRecord, type RetryRecord } from './records.js';
import { StoredJournal } from './stored-journal.js';
import { UnusedSignals } from './unused-signals.js';

/** What a run is given at its start, and keeps through all its generations. */
export interface RunConstants {
  readonly attributes: DataRecord;
  readonly baggage?: DataRecord | undefined;
  /** A child's: the secret keys of its parent. */
  readonly sensitive?: readonly string[] | undefined;
  /** A child's: the concurrency keys whose places the runs above it keep while they wait for it. */
  readonly held?: readonly string[] | undefined;
  /** A child's: its parent does not wait for it. */
  readonly isDetached?: boolean | undefined;
  /** The name of its schedule, if that lets only one run go on at a time. */
  readonly queuedBy?: string | undefined;
}

/** All that is stored about one generation of a run, decoded. */
export interface RunHistory extends RunConstants {
  readonly id: string;
  readonly generation?: number | undefined;
  readonly plan: Plan;
  readonly input: DataRecord;
  readonly startedAt: number;
  readonly records: readonly JournalRecord[];
}

const RECORDS_BETWEEN_CLOCK_READINGS = 64;
const MILLIS_IN_A_TURN = 10;

/**
 * How a run resumes. No state of the interpreter is stored, only one record for each request that
 * it made. So the flow is started again from its first step, and each request is answered from its
 * record, which rebuilds the context, the trace and the calls to undo. What is still open after the
 * last record is where the run stands, and a worker's `Execution` continues from there.
 */
export class Playback {
  readonly setup: RunSetup;
  readonly run: Run;
  readonly journal: StoredJournal;
  runResult: RunResult | undefined;
  hasCancellation = false;
  /** The numbers of the records that no longer count, because `FlowRuns.retry` set them aside. */
  private readonly setAside: ReadonlySet<number>;
  private fault: UnreadableRun | undefined;

  constructor(
    settings: Settings,
    codec: Codec,
    readonly history: RunHistory,
    unused = new UnusedSignals(),
  ) {
    const { id, generation, plan, input, attributes, startedAt, records } = history;
    const retries = records.filter((record): record is RetryRecord => record.kind === 'retry');
    this.setAside = new Set(retries.flatMap((retry) => retry.setAside));
    // Starting the journal's time at the last retry gives what is still open a fresh deadline.
    const journal = (this.journal = new StoredJournal(
      codec,
      retries.at(-1)?.at ?? startedAt,
      unused,
    ));
    if (plan.hasRateLimit) journal.pace(settings);
    journal.undoRounds = records.filter(({ kind }) => kind === 'retryCompensation').length;
    const crash = (error: unknown) => {
      this.fault ??= new UnreadableRun(`The engine failed: ${messageOf(error)}`, null, error);
    };
    const origin = { baggage: history.baggage };
    this.setup = { id, generation, plan, input, attributes, origin, values: codec.policy, crash };
    this.run = new Run(settings, this.setup, journal);
    this.run.events.muted = true;
  }

  /** Walks the flow through what is stored. No operation is called, and events stay muted. */
  async replay(): Promise<this> {
    startRun(this.run, (runResult) => (this.runResult = runResult));
    this.checkHealth();
    await this.catchUp(this.history.records, 1);
    return this;
  }

  /** Goes on through records that another activation has written. A retry needs a new playback. */
  async catchUp(
    records: readonly JournalRecord[],
    firstSeq: number,
    mayBeInDoubt = false,
  ): Promise<void> {
    let turnEnd = performance.now() + MILLIS_IN_A_TURN;
    for (const [index, record] of records.entries()) {
      if (!this.setAside.has(firstSeq + index)) this.deliver(record);
      else if (isEffectRecord(record) && record.outcome && record.kind !== 'note') {
        // The attempt stays in the trace, but no longer ends the run. Any other record is skipped.
        this.deliver({ ...record, outcome: { ...record.outcome, decision: 'interrupted' } });
      }
      if (index % RECORDS_BETWEEN_CLOCK_READINGS === 0 && performance.now() > turnEnd) {
        await nextTurn();
        turnEnd = performance.now() + MILLIS_IN_A_TURN;
      }
    }
    for (const pending of this.journal.unstarted) this.journal.inherited.add(pending);
    // Calls that wait for a rate limit here may have been begun by another worker since.
    if (this.journal.pacer && mayBeInDoubt) {
      for (const pending of this.journal.calls) this.journal.inherited.add(pending);
    }
  }

  deliver(record: JournalRecord): void {
    if (record.kind === 'cancel') {
      this.hasCancellation = true;
      this.run.cancel();
    } else if (record.kind === 'retry') {
      for (const pending of this.journal.open.values()) pending.resetRetries();
    } else if (isEffectRecord(record)) this.journal.deliver(record);
    this.checkHealth();
  }

  /** Throws if the interpreter itself has failed. */
  checkHealth(): void {
    if (this.fault) throw this.fault;
  }
}
