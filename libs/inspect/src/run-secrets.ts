import type { Plan } from '../../core/src/internal.js';
import type { DataRecord, FlowError } from '../../core/src/index.js';
import { RunMask, serialize, type Mask } from '../../core/src/internal.js';
import type { RunError, RunInfo } from '../../durable/src/index.js';
import { isEffectRecord, type JournalRecord } from '../../durable/src/internal.js';
import { SecretLiterals } from './literals.js';

/** A run's own mask, which also knows the credentials that are written into its flow. */
export class RunSecrets implements Mask {
  readonly isEmpty = false;
  private readonly own: Mask;
  private readonly literals: SecretLiterals;

  constructor(plan: Plan) {
    this.own = plan.createMask?.() ?? new RunMask();
    this.literals = SecretLiterals.of(plan);
  }

  hides(key: string, value?: unknown): boolean {
    return this.own.hides(key, value);
  }

  isConstant(code: unknown): boolean {
    return this.own.isConstant(code);
  }

  mayHoldSecret(value: unknown, maxCharacters: number): boolean {
    return this.own.mayHoldSecret(value, maxCharacters);
  }

  collectSecrets(record: unknown): void {
    this.own.collectSecrets(record);
  }

  scrub(text: string): string {
    return this.literals.scrubCredentials(this.own.scrub(text));
  }

  /** Only collects the error's secrets. It is masked when it is serialized, with all known by then. */
  redact<Failure extends FlowError>(error: Failure): Failure {
    this.own.redact(error);
    return error;
  }

  collectFromRecord(record: JournalRecord): void {
    if (record.kind === 'context') this.collectSecrets(record.changes);
    else if (record.kind === 'finallyError') this.redact(record.error);
    else if (record.kind === 'result') {
      this.collectSecrets([record.context, record.output]);
      if (record.error) this.redact(record.error);
    } else if (isEffectRecord(record) && record.outcome) {
      const { evaluatedInput, rawOutput, mappedOutput, error } = record.outcome;
      this.collectSecrets([evaluatedInput, rawOutput, mappedOutput]);
      if (error) this.redact(error);
    }
  }

  serialize<Json = DataRecord>(value: unknown): Json {
    return serialize(value, this) as Json;
  }

  maskInfo(info: RunInfo): RunInfo {
    const maskError = (error: RunError): RunError => ({
      ...error,
      message: this.scrub(error.message),
      ...(error.code !== undefined && { code: this.scrub(error.code) }),
    });
    return {
      ...info,
      attributes: this.serialize(info.attributes),
      reason: info.reason && this.scrub(info.reason),
      waitingFor: info.waitingFor.map((wait) => ({
        ...wait,
        key: wait.key && this.scrub(wait.key),
      })),
      error: info.error && maskError(info.error),
      compensationErrors: info.compensationErrors.map(maskError),
    };
  }
}
