import type { Plan } from '../../../core/src/extension.js';
import type { DataRecord, FlowError } from '../../../core/src/index.js';
import { show, type Mask } from '../../../core/src/internal.js';
import { isSlotRecord, type JournalRecord } from '../journal/records.js';
import type { RunError, RunInfo } from '../run-info.js';
import { SecretLiterals } from './literals.js';

/** A run's own mask, which also knows the secrets that are written into its flow. */
export class RunSecrets implements Mask {
  private readonly own: Mask | undefined;
  private readonly literals: SecretLiterals;

  constructor(plan: Plan) {
    this.own = plan.createMask?.();
    this.literals = SecretLiterals.of(plan);
  }

  hides(key: string): boolean {
    return this.own?.hides(key) ?? false;
  }

  notice(record: unknown): void {
    this.own?.notice(record);
  }

  scrub(text: string): string {
    return this.literals.scrub(this.own ? this.own.scrub(text) : text);
  }

  /** Only learns from the error: it is masked when it is shown, with all that is known by then. */
  conceal<Failure extends FlowError>(error: Failure): Failure {
    this.own?.conceal(error);
    return error;
  }

  learn(record: JournalRecord): void {
    if (record.kind === 'context') this.notice(record.changes);
    else if (record.kind === 'result') {
      this.notice([record.context, record.output]);
      if (record.error) this.conceal(record.error);
    } else if (isSlotRecord(record) && record.outcome) {
      const { evaluatedInput, rawOutput, mappedOutput, error } = record.outcome;
      this.notice([evaluatedInput, rawOutput, mappedOutput]);
      if (error) this.conceal(error);
    }
  }

  show<Shown = DataRecord>(value: unknown): Shown {
    return show(value, this) as Shown;
  }

  showInfo(info: RunInfo): RunInfo {
    const showError = (error: RunError): RunError => ({
      ...error,
      message: this.scrub(error.message),
      ...(error.code !== undefined && { code: this.scrub(error.code) }),
    });
    return {
      ...info,
      attributes: this.show(info.attributes),
      reason: info.reason && this.scrub(info.reason),
      waitingFor: info.waitingFor.map((wait) => ({
        ...wait,
        key: wait.key && this.scrub(wait.key),
      })),
      error: info.error && showError(info.error),
      compensationErrors: info.compensationErrors.map(showError),
    };
  }
}
