import type { BigIntStats } from 'node:fs';
import type { SystemException } from '../../../core/src/index.js';
import { misconfigured } from '../database/errors.js';
import { descriptorsOf, isSameFile, statDescriptor, statPath } from './descriptors.js';

const SCAN_EVERY_MILLIS = 10_000;
/** A scan looks at every socket too, so scans get this much time, plus this share of all time. */
const SCAN_BUDGET = { millis: 100, share: 0.01 };

export const USE_ONE_DRIVER =
  "Two SQLite drivers in one process do not see each other's locks, and writes get lost. Pass the app's own connection as sqliteStore({ database }), or give the store a file of its own.";

export const fileConflict = (file: string, finding: string): SystemException =>
  misconfigured('STORE_FILE_CONFLICT', `The SQLite file ${file} ${finding}. ${USE_ONE_DRIVER}`);

export const openInAnotherDriver = (file: string): SystemException =>
  fileConflict(file, 'is also open through another driver in this process');

/**
 * Notices a second copy of SQLite that uses the file in this process. A copy opens the WAL index
 * (the `-shm` file) once, however many connections it has, so two descriptors mean two copies.
 */
export class FileGuard {
  /** Identifies the file that was opened, as another may take its path. */
  readonly fileStats: BigIntStats | undefined;
  readonly #createdAt = performance.now();
  #scannedAt = -Infinity;
  #scanMillis = 0;
  /** The WAL index, as it was at the last scan that found a single descriptor. */
  #index: { readonly descriptor: number; readonly stats: BigIntStats } | undefined;
  #isShared = false;

  constructor(private readonly file: string) {
    this.fileStats = statPath(file);
  }

  /** Gives the reason why a write would not be safe. It usually costs one `fstat`. */
  findConflict({ alwaysScan = false } = {}): SystemException | undefined {
    const known = this.#index?.stats;
    const current = this.#index && statDescriptor(this.#index.descriptor);
    // A copy that closes believes that it was the last user, and deletes the log that we write to.
    if (isSameFile(known, current) && current?.nlink === 0n) {
      return fileConflict(
        this.file,
        'has had its write-ahead log deleted while open, as happens when another driver in this process closes the file, so the process must be restarted',
      );
    }
    // A copy that opens believes that it is the first user, and rebuilds the index.
    const changed = !known || known.ctimeNs !== current?.ctimeNs;
    if (alwaysScan || this.#isScanDue(changed || this.#isShared)) this.#scan();
    return this.#isShared ? openInAnotherDriver(this.file) : undefined;
  }

  #isScanDue(suspicious: boolean): boolean {
    const now = performance.now();
    if (now - this.#scannedAt > SCAN_EVERY_MILLIS) return true;
    const budget = SCAN_BUDGET.millis + (now - this.#createdAt) * SCAN_BUDGET.share;
    return suspicious && this.#scanMillis < budget;
  }

  #scan(): void {
    this.#scannedAt = performance.now();
    const [descriptor, ...others] = descriptorsOf(`${this.file}-shm`);
    this.#isShared = others.length > 0;
    if (descriptor !== undefined && !this.#isShared) {
      const stats = statDescriptor(descriptor);
      this.#index = stats && { descriptor, stats };
    }
    this.#scanMillis += performance.now() - this.#scannedAt;
  }
}
