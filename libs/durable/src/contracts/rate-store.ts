import type { RateState } from '../../../core/src/internal.js';

export interface StoredRate extends RateState {
  /** Random, and new with each change. */
  readonly version: string;
}

/** The state of the fleet's rate limiters. */
export interface RateStore {
  /** Stores `next` if the limiter is unknown or has that version. Gives what is stored afterwards. */
  swap(id: string, version: string, next: StoredRate): Promise<StoredRate>;
  /** Deletes the limiters that have been idle since that time. */
  prune(before: number): Promise<void>;
}
