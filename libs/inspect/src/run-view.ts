import type { DataRecord } from '../../core/src/index.js';
import type { Plan } from '../../core/src/internal.js';
import type { RunInfo } from '../../durable/src/index.js';
import { attributesOf, JournalCursor, toRunInfo, unknownRun } from '../../durable/src/internal.js';
import type { Services, StoredRun } from '../../durable/src/internal.js';
import { SecretLiterals } from './literals.js';
import { RunProjection } from './projection/run-projection.js';
import { RunSecrets } from './run-secrets.js';
import { serializeOutcome, tracePage } from './trace-page.js';
import type { RunDetail, TracePage, TraceQuery } from './view-types.js';

/** A run's projection, masked and ready for JSON. An update reads only the new records. */
export class RunView {
  private readonly secrets: RunSecrets;
  private readonly projection: RunProjection;
  private updating: Promise<unknown> = Promise.resolve();
  /** The readers that wait for an update which has not begun yet, and so can all share it. */
  private readers: (() => void)[] | undefined;
  /** The run's epoch at the last update, if no worker had the run then. */
  private readAtRest: number | undefined;

  private constructor(
    private readonly services: Services,
    private run: StoredRun,
    private readonly plan: Plan,
    private readonly cursor: JournalCursor,
    private readonly input: DataRecord,
  ) {
    const { id } = run;
    const attributes = attributesOf(services, run);
    this.secrets = new RunSecrets(plan);
    this.secrets.collectSecrets([input, attributes]);
    // The replay also finds the secrets that no record holds, such as those in a sub-flow's input.
    const start = { id, plan: { ...plan, createMask: () => this.secrets }, input, attributes };
    this.projection = new RunProjection(services, run, start, true);
  }

  static async open(services: Services, run: StoredRun): Promise<RunView> {
    const cursor = new JournalCursor(services, run.journal);
    const plan = await services.definitions.load(run.definitionHash);
    return new RunView(services, run, plan, cursor, await cursor.readInput(run));
  }

  /** The length of the stored text that it holds. */
  get size(): number {
    return this.cursor.characters;
  }

  /** An id can name a new run once the old one has been deleted. */
  isOf({ uid, journal }: StoredRun): boolean {
    return uid === this.run.uid && journal === this.run.journal;
  }

  /** Brings the view up to date and reads it, while no other update is under way. */
  read<Value>(use: (view: this) => Value): Promise<Value> {
    if (!this.readers) {
      const readers: (() => void)[] = (this.readers = []);
      const update = async () => {
        this.readers = undefined;
        await this.update();
        for (const reader of readers) reader();
      };
      this.updating = this.updating.then(update, update);
    }
    return new Promise((resolve, reject) => {
      this.readers!.push(() => resolve(new Promise((give) => give(use(this)))));
      this.updating.catch(reject);
    });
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
    // Only a worker, or a retry, adds records, and both raise the epoch.
    const isUnchanged = this.readAtRest === run.epoch;
    const fresh = isUnchanged ? [] : await this.cursor.read();
    this.readAtRest = run.status === 'running' ? undefined : run.epoch;
    this.run = run;
    for (const { record } of fresh) this.secrets.collectFromRecord(record);
    await this.projection.update(run, fresh);
  }
}
