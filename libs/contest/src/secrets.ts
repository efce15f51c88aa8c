import { INSPECT, isBytes, isReference, partsOf, SERIALIZE } from '../../core/src/internal.js';
import type { Plan } from '../../core/src/internal.js';
import type { DataRecord, FlowResult } from '../../core/src/index.js';
import { serialize, type Mask } from '../../core/src/internal.js';
import { compileMask } from '../../runtime/src/secrets/run-mask.js';
import { findSecretKeys } from '../../runtime/src/secrets/secret-keys.js';
import type { ContestSummary, RoundResult } from './results.js';

/** What the teams' flows call `sensitive`, kept for as long as one execution's results are. */
export class Secrets {
  /** Whatever lies under one of these is masked. */
  readonly keys: readonly string[];
  /** The secret texts met so far. */
  readonly values = new Set<string>();
  readonly #sources: ReadonlySet<string>;
  readonly #mask: Mask | undefined;

  constructor(plans: readonly Plan[], task: unknown) {
    const flows = plans
      .filter(({ createMask }) => createMask)
      .flatMap(({ root, subFlows }) => [root, ...subFlows.values()]);
    const { sources, hidden } = findSecretKeys(flows);
    this.keys = [...hidden];
    this.#sources = sources;
    this.#mask = flows.length > 0 ? compileMask(flows)() : undefined;
    this.#learn({ task });
  }

  /** A step may have fetched a secret, and written it into the text of a submission. */
  learnFrom({ trace, output }: FlowResult): void {
    if (!this.#mask) return;
    const records = trace.entries.map((entry) => [
      entry.evaluatedInput,
      entry.rawOutput,
      entry.mappedOutput,
    ]);
    this.#learn([records, output]);
  }

  scrub(text: string): string {
    return this.#mask?.scrub(text) ?? text;
  }

  /** Only what teams and metrics wrote is masked: a secret named `score` leaves the scores alone. */
  showRound(round: RoundResult): RoundResult {
    return {
      ...round,
      submission: this.#show('submission', round.submission),
      metrics: round.metrics.map((each) => ({ ...each, feedback: this.scrub(each.feedback) })),
      feedback: this.scrub(round.feedback),
    };
  }

  /** As with a run's result, code reads the real values, and JSON and `inspect` get masked ones. */
  guard(summary: ContestSummary): ContestSummary {
    const value = () => ({
      ...summary,
      task: this.#show('task', summary.task),
      teamResults: summary.teamResults.map((team) => ({
        ...team,
        submission: this.#show('submission', team.submission),
        rounds: team.rounds.map((round) => this.showRound(round)),
      })),
      bestSubmission:
        summary.bestSubmission === null ? null : this.#show('submission', summary.bestSubmission),
    });
    for (const key of ['toJSON', INSPECT, SERIALIZE])
      Object.defineProperty(summary, key, { value });
    return summary;
  }

  #show(key: string, value: unknown): unknown {
    // Through JSON, because the leader board takes no NaN or Infinity.
    const json = JSON.stringify(serialize({ [key]: value }, this.#mask));
    return Object.values(JSON.parse(json) as DataRecord)[0];
  }

  #learn(records: object): void {
    if (!this.#mask) return;
    this.#mask.collectSecrets(records);
    const seen = { open: new Set<object>(), secret: new Set<object>() };
    const visit = (value: unknown, secret: boolean): void => {
      if (secret && /^(string|number|bigint)$/.test(typeof value)) this.values.add(String(value));
      if (typeof value !== 'object' || value === null) return;
      const met = secret ? seen.secret : seen.open;
      if (met.has(value) || isBytes(value) || isReference(value)) return;
      met.add(value);
      for (const [key, part] of partsOf(value))
        visit(part, secret || this.#sources.has(key as string));
    };
    visit(records, false);
  }
}
