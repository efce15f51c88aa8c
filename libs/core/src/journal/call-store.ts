import type { Transaction } from '../contracts.js';
import type { PendingRequest } from './journal.js';
import type { Answer } from './requests.js';

/** Keeps what operations hand over while they run, through `call.recordIn` and `call.progress`. */
export interface CallStore {
  /** `output` and `progress` are frozen copies. */
  record(pending: PendingRequest, transaction: Transaction, output: unknown): Promise<void>;
  saveProgress(pending: PendingRequest, progress: unknown): Promise<void>;
  lastProgress(pending: PendingRequest): unknown;
  /** Gives the answer that counts, if a recorded output may have to replace this one. */
  settle(pending: PendingRequest, answer: Answer): Promise<Answer> | undefined;
}

/** An attempt of a step finds the progress of that step's earlier ones, and not its compensation's. */
export const progressKey = ({ request }: PendingRequest): string =>
  `${request.kind}:${request.path}`;

/** That of a run in process, which no crash can interrupt. */
export class MemoryCallStore implements CallStore {
  private progress: Map<string, unknown> | undefined;

  record(): Promise<void> {
    return Promise.resolve();
  }

  saveProgress(pending: PendingRequest, progress: unknown): Promise<void> {
    (this.progress ??= new Map()).set(progressKey(pending), progress);
    return Promise.resolve();
  }

  lastProgress(pending: PendingRequest): unknown {
    return this.progress?.get(progressKey(pending));
  }

  settle(): undefined {
    return undefined;
  }
}
