import type { RunResult, Plan } from '../../core/src/internal.js';
import type { DataRecord, FlowEvent, FlowStatus, StepTraceEntry } from '../../core/src/index.js';
import type { RunInfo } from '../../durable/src/index.js';
import {
  attributesOf,
  effectKey,
  hasEnded,
  Playback,
  restoreArchived,
  toRunInfo,
  unknownRun,
  UnreadableRun,
  type RunHistory,
  type Services,
  type StoredRun,
} from '../../durable/src/internal.js';
import { readJournal, type ReadRecord } from './journal-reader.js';
import { SecretLiterals } from './literals.js';
import { pageOf, showAttempt, toArchivedRows, toRows, type Row } from './rows.js';
import { RunSecrets } from './run-secrets.js';
import type { RunDetail, TracePage, TraceQuery } from './shapes.js';
import { stepStates } from './steps.js';

/** One run as far as it is stored. Bringing it up to date reads and walks only the new records. */
export class RunView {
  /** The length of the stored text that it holds. */
  size: number;
  private readonly secrets: RunSecrets;
  private readonly history: Omit<RunHistory, 'records' | 'startedAt'>;
  private readonly records: ReadRecord[] = [];
  private rows: Row[] = [];
  private entries: StepTraceEntry[] = [];
  private playback: Playback | undefined;
  private archived: RunResult | undefined;
  private walked = false;
  private updating: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly services: Services,
    private run: StoredRun,
    private readonly plan: Plan,
  ) {
    const input = services.codec.decode(run.id, 'input', run.input);
    const attributes = attributesOf(services, run);
    this.size = run.input.length;
    this.secrets = new RunSecrets(plan);
    this.secrets.collectSecrets([input, attributes]);
    this.history = {
      id: run.id,
      plan: { ...plan, createMask: () => this.secrets },
      input,
      attributes,
    };
  }

  /** An id can name a new run once the old one has been deleted. */
  isOf({ createdAt, input }: StoredRun): boolean {
    return createdAt === this.run.createdAt && input === this.run.input;
  }

  /** Brings the view up to date and reads it, while no other update is under way. */
  read<Value>(use: (view: this) => Value): Promise<Value> {
    const reading = this.updating.then(() => this.update()).then(() => use(this));
    this.updating = reading.catch(() => undefined);
    return reading;
  }

  info(): RunInfo {
    return this.secrets.showInfo(toRunInfo(this.services, this.run));
  }

  output(): DataRecord | null {
    const result = this.run.status === 'completed' ? this.conclusion?.result : undefined;
    return result ? this.secrets.show(result.output) : null;
  }

  trace(query: TraceQuery): TracePage {
    return { ...pageOf(this.rows, query, this.secrets), lastSeq: this.records.length };
  }

  detail(query: TraceQuery): RunDetail {
    const { status, startedAt, cancelRequested, archived } = this.run;
    const ended = hasEnded(status);
    const open =
      ended || startedAt === null ? [] : [...(this.playback?.journal.open.values() ?? [])];
    const stuck = this.conclusion?.result.compensationErrors ?? [];
    return {
      ...this.info(),
      ...SecretLiterals.of(this.plan).tree,
      input: this.secrets.show(this.history.input),
      output: this.output(),
      steps: stepStates(
        this.plan,
        this.rows,
        open.map(({ request }) => request),
        status === 'running',
      ),
      can: {
        cancel: !ended && !cancelRequested,
        retry: this.canRetry(),
        retryCompensation: ended && !archived && stuck.length > 0,
        signal: !ended && this.plan.durableStep !== undefined,
      },
      trace: this.trace(query),
    };
  }

  /** What `replay` takes. */
  recording(): DataRecord {
    const { id: runId, flowName, status } = this.run;
    const all = this.conclusion?.result.trace.entries ?? (this.playback && this.entries);
    const entries = (all ?? this.rows.flatMap(({ outcome }) => outcome ?? [])).map((entry) => ({
      ...showAttempt(entry, this.secrets),
      compensation: entry.compensation,
    }));
    const input = this.secrets.show(this.history.input);
    return { runId, flowName, status, input, output: this.output() ?? {}, trace: { entries } };
  }

  private get conclusion(): RunResult | undefined {
    return this.archived ?? this.playback?.runResult;
  }

  private canRetry(): boolean {
    const { run, playback } = this;
    if (run.status === 'parked') return true;
    if (run.status !== 'failed' || run.cancelRequested || !playback?.runResult?.failure)
      return false;
    if (playback.runResult.undone || playback.journal.undoRounds > 0) return false;
    const failed = new Set(playback.runResult.failure.effects.map(effectKey));
    return !this.records.some(
      ({ record }) =>
        'outcome' in record &&
        record.outcome?.effect === 'returned' &&
        failed.has(effectKey(record)),
    );
  }

  /** The status is read first, so that a run never counts as ended before its last record is here. */
  private async update(): Promise<void> {
    const run = await this.services.store.get(this.run.id);
    if (!run || !this.isOf(run)) throw unknownRun(this.run.id);
    const fresh: ReadRecord[] = [];
    for await (const batch of readJournal(this.services, run.id, this.records.length)) {
      fresh.push(...batch);
    }
    this.run = run;
    for (const each of fresh) {
      this.records.push(each);
      this.secrets.learn(each.record);
      this.size += each.size;
    }
    if (this.walked && fresh.length === 0) return;

    // A retry changes the meaning of earlier records.
    const retried = fresh.some(
      ({ record: { kind } }) => kind === 'retry' || kind === 'retryCompensation',
    );
    try {
      if (this.walked && !retried) this.walkOn(fresh);
      else await this.walkAll();
    } catch (error) {
      if (!(error instanceof UnreadableRun)) throw error;
      // A journal that does not fit its flow is still worth looking at.
      this.playback = undefined;
    }
  }

  private async walkAll(): Promise<void> {
    const { run, services } = this;
    const records = this.records.map(({ record }) => record);
    const history = { ...this.history, records, startedAt: run.startedAt ?? run.createdAt };
    this.walked = true;
    if (run.archived) {
      this.rows = toArchivedRows(this.plan, this.records);
      this.archived = restoreArchived(history, run.status as FlowStatus);
      return attach(this.rows, this.archived.result.trace.entries);
    }
    this.rows = toRows(this.records);
    const entries: StepTraceEntry[] = (this.entries = []);
    const onEvent = (event: FlowEvent) => {
      if ('entry' in event) entries.push(event.entry);
    };
    const settings = { ...services.interpreter.settings, listener: { onEvent } };
    this.playback = new Playback(settings, services.codec, history);
    this.playback.run.events.muted = false;
    await this.playback.replay();
    attach(this.rows, entries);
  }

  private walkOn(fresh: readonly ReadRecord[]): void {
    const rows = toRows(fresh);
    const known = this.entries.length;
    this.rows = this.rows.concat(rows);
    for (const { record } of fresh) this.playback?.deliver(record);
    attach(rows, this.entries.slice(known));
  }
}

/** Entries come in the order of their records, but a note that a retry set aside has none. */
function attach(rows: readonly Row[], entries: readonly StepTraceEntry[]): void {
  let next = 0;
  for (const row of rows) {
    const entry = entries[next];
    if (!entry || entry.path !== row.path || entry.error !== row.outcome?.error) continue;
    row.entry = entry;
    next++;
  }
}
