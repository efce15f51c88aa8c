import type { Outcome, EffectId } from '../../../core/src/internal.js';
import type { DataRecord, FlowError } from '../../../core/src/index.js';

/** The end of a piece of work. An attempt or note has an outcome; a delay or deadline has none. */
export interface EffectRecord extends EffectId {
  readonly at: number;
  readonly outcome?: Outcome;
  /** The number of the signal that this wait took. */
  readonly signal?: number;
  /** In an archived run: which of its `context` records came before the attempt. */
  readonly before?: number;
}

export interface RetryRecord {
  readonly kind: 'retry';
  readonly at: number;
  /** The numbers of the records that had made the run fail. */
  readonly setAside: readonly number[];
}

/** An archived run is not walked again, so it stores its contexts and its end. */
export type ArchiveRecord =
  | { readonly kind: 'context'; readonly changes: DataRecord; readonly previous?: number }
  | {
      readonly kind: 'finallyError';
      readonly stepName: string;
      readonly failedAt: string;
      readonly error: FlowError;
    }
  | {
      readonly kind: 'result';
      readonly context: DataRecord;
      readonly output: DataRecord;
      readonly error?: FlowError;
      readonly failedAt?: string;
    };

export type JournalRecord =
  | EffectRecord
  | RetryRecord
  | { readonly kind: 'cancel'; readonly at: number }
  | { readonly kind: 'retryCompensation'; readonly at: number }
  | ArchiveRecord;

export const effectKey = ({ kind, attempt, path }: EffectId): string =>
  `${kind}:${attempt}:${path}`;

export const isEffectRecord = (record: JournalRecord): record is EffectRecord => 'path' in record;

export interface Signal {
  readonly seq: number;
  readonly sentAt: number;
  readonly name: string;
  readonly key: string | undefined;
  readonly payload: DataRecord;
  /** What it counts against the limit on a run's unused signals. */
  readonly bytes: number;
}
