import type { DataRecord } from '../../core/src/index.js';
import type { Plan } from '../../core/src/internal.js';
import type { RunInfo } from '../../durable/src/index.js';
import { attributesOf, toRunInfo, unknownRun } from '../../durable/src/internal.js';
import type { Services, StoredRun } from '../../durable/src/internal.js';
import { SecretLiterals } from './literals.js';
import { RunProjection } from './projection/run-projection.js';
import { readAllRecords } from './read-records.js';
import { RunSecrets } from './run-secrets.js';
import { serializeOutcome, tracePage } from './trace-page.js';
import type { RunDetail, TracePage, TraceQuery } from './view-types.js';

/** A run's projection, masked and ready for JSON. An update reads only the new records. */
export class RunView {
  /** The length of the stored text that it holds. */
  size: number;
  private readonly input: DataRecord;
  private readonly secrets: RunSecrets;
  private readonly projection: RunProjection;
  private updating: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly services: Services,
    private run: StoredRun,
    private readonly plan: Plan,
  ) {
    const { id } = run;
    const input = (this.input = services.codec.decode(id, 'input', run.input));
    const attributes = attributesOf(services, run);
    this.size = run.input.length;
    this.secrets = new RunSecrets(plan);
    this.secrets.collectSecrets([input, attributes]);
    // The replay also finds the secrets that no record holds, such as those in a sub-flow's input.
    const start = { id, plan: { ...plan, createMask: () => this.secrets }, input, attributes };
    this.projection = new RunProjection(services, run, start, true);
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
    return this.secrets.maskInfo(toRunInfo(this.services, this.run));
  }

  output(): DataRecord | null {
    const result = this.run.status === 'completed' ? this.projection.runResult?.result : undefined;
    return result ? this.secrets.serialize(result.output) : null;
  }

  trace(query: TraceQuery): TracePage {
    const { timeline, lastSeq } = this.projection;
    return { ...tracePage(timeline.items, query, this.secrets), lastSeq };
  }

  detail(query: TraceQuery): RunDetail {
    return {
      ...this.info(),
      ...SecretLiterals.of(this.plan).tree,
      input: this.secrets.serialize(this.input),
      output: this.output(),
      steps: this.projection.stepStates(),
      can: this.projection.allowedActions(),
      trace: this.trace(query),
    };
  }

  /**
   * What `replay` takes. It says only what is stored: an archive has no order of events, so no
   * `seq` or `marks`, and one of version 0.1.0 has no `decision` or `effect` either.
   */
  recording(): DataRecord {
    const { projection, secrets } = this;
    const { id: runId, flowName, status, archived } = this.run;
    const entries = projection.trace().map(({ seq, outcome, setAside }) => ({
      ...serializeOutcome(outcome, secrets),
      compensation: outcome.compensation,
      ...(!archived && { seq }),
      ...(!projection.isLegacyArchive && {
        decision: setAside ? 'interrupted' : outcome.decision,
        effect: outcome.effect,
      }),
    }));
    const marks = projection.timeline.marks
      .filter(({ setAside }) => !setAside)
      .map(({ seq, kind, path, attempt, at }) => ({ seq, kind, path, attempt, at }));
    return {
      runId,
      flowName,
      status,
      input: secrets.serialize(this.input),
      output: this.output() ?? {},
      trace: { entries },
      ...(!archived && { marks }),
    };
  }

  /** The status is read first, so that a run never counts as ended before its last record is here. */
  private async update(): Promise<void> {
    const run = await this.services.store.get(this.run.id);
    if (!run || !this.isOf(run)) throw unknownRun(this.run.id);
    const fresh = await readAllRecords(this.services, run.id, this.projection.lastSeq);
    this.run = run;
    for (const { record, size } of fresh) {
      this.secrets.collectFromRecord(record);
      this.size += size;
    }
    await this.projection.update(run, fresh);
  }
}
