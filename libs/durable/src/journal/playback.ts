import { Run, runFlow, spawn, type RunResult } from '../../../core/src/internal.js';
import type { Plan, Settings } from '../../../core/src/internal.js';
import type { DataRecord } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { nextTurn } from '../../../platform/src/internal.js';
import type { Codec } from '../codec/codec.js';
import { UnreadableRun } from '../errors.js';
import { isEffectRecord, type JournalRecord, type RetryRecord } from './records.js';
import { StoredJournal } from './stored-journal.js';

/** All that is stored about a run, decoded. */
export interface RunHistory {
  readonly id: string;
  readonly plan: Plan;
  readonly input: DataRecord;
  readonly attributes: DataRecord;
  readonly baggage?: DataRecord | undefined;
  readonly startedAt: number;
  readonly records: readonly JournalRecord[];
}

const RECORDS_IN_A_TURN = 2000;

/** A run on the interpreter, moved on by journal records alone. */
export class Playback {
  readonly run: Run;
  readonly journal: StoredJournal;
  conclusion: RunResult | undefined;
  private readonly setAside: ReadonlySet<number>;
  private fault: UnreadableRun | undefined;

  constructor(
    settings: Settings,
    codec: Codec,
    readonly history: RunHistory,
  ) {
    const { id, plan, input, attributes, startedAt, records } = history;
    const retries = records.filter((record): record is RetryRecord => record.kind === 'retry');
    this.setAside = new Set(retries.flatMap((retry) => retry.setAside));
    // Starting the journal's time at the last retry gives what is still open a fresh deadline.
    const journal = (this.journal = new StoredJournal(codec, retries.at(-1)?.at ?? startedAt));
    journal.undoRounds = records.filter(({ kind }) => kind === 'retryCompensation').length;
    const crash = (error: unknown) => {
      this.fault ??= new UnreadableRun(`The engine failed: ${messageOf(error)}`, null, error);
    };
    const values = codec.policy;
    this.run = new Run(settings, {
      id,
      plan,
      input,
      attributes,
      origin: { baggage: history.baggage },
      journal,
      values,
      crash,
    });
  }

  /** Walks the flow through what is stored. No operation is called and no event is emitted. */
  async replay(): Promise<this> {
    const { run, journal, history } = this;
    spawn(runFlow(run), (conclusion) => (this.conclusion = conclusion), run.crash);
    this.checkHealth();
    for (const [index, record] of history.records.entries()) {
      if (index % RECORDS_IN_A_TURN === RECORDS_IN_A_TURN - 1) await nextTurn();
      if (!this.setAside.has(index + 1)) this.deliver(record);
      else if (isEffectRecord(record) && record.outcome && record.kind !== 'note') {
        // The attempt stays in the trace, but no longer ends the run. Other records just vanish.
        this.deliver({ ...record, outcome: { ...record.outcome, decision: 'interrupted' } });
      }
    }
    for (const work of journal.open.values()) work.inherited = true;
    return this;
  }

  deliver(record: JournalRecord): void {
    if (record.kind === 'cancel') this.run.cancel();
    else if (record.kind === 'retry') {
      for (const { slot } of this.journal.open.values()) slot.renew?.(1);
    } else if (isEffectRecord(record)) this.journal.deliver(record);
    this.checkHealth();
  }

  checkHealth(): void {
    if (this.fault) throw this.fault;
  }
}
