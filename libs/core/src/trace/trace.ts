import { SERIALIZE, Serializable, type Serializer } from '../values/serialize.js';
import type { StepTraceEntry } from './entry.js';

const isAttempt = (entry: StepTraceEntry): boolean => !entry.skipped && !entry.compensation;

/** Everything that a run did. Its four methods leave out skipped steps and compensations. */
export class StepTrace extends Serializable {
  /** In written order: branches and items do not appear in the order in which they finished. */
  readonly entries: readonly StepTraceEntry[];

  /** @internal */
  constructor(entries: StepTraceEntry[]) {
    super();
    this.entries = Object.freeze(entries);
    Object.freeze(this);
  }

  isAllSuccessful(): boolean {
    return this.entries.every((entry) => !isAttempt(entry) || entry.isSuccess());
  }

  /** Whether the last attempt succeeded. The result's `status` tells whether the run completed. */
  isFinallySuccessful(): boolean {
    return this.entries.findLast(isAttempt)?.isSuccess() ?? false;
  }

  wasRetried(): boolean {
    return this.entries.some((entry) => isAttempt(entry) && entry.attempt > 1);
  }

  getTotalAttempts(): number {
    return this.entries.filter(isAttempt).length;
  }

  /** @internal */
  [SERIALIZE](serializer: Serializer): unknown {
    return { entries: this.entries.map((entry) => entry[SERIALIZE](serializer)) };
  }
}
