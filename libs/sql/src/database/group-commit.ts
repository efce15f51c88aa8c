import type { Batch, Row } from './connection.js';

/** One kind of write. Unless the dialect has `singleWriter`, it is a single statement. */
export interface Write {
  readonly name: string;
  /** Completes "could not ...". */
  readonly action: string;
  readonly statements: readonly string[];
  /** Starts a commit of its own, because it is likely to fail and would fail the writes before it. */
  readonly isolated?: boolean;
  /** Two commits of this write never wait for each other's locks, so both may be in flight. */
  readonly pipelined?: boolean;
}

interface PendingWrite {
  readonly write: Write;
  readonly key: string | undefined;
  readonly json: string;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

const MAX_WRITES = 256;
const MIN_WRITES_TO_PIPELINE = 24;
const MAX_CHARACTERS = 2 * 1024 * 1024;

/** Commits together whatever arrives in one turn of the event loop or during the last commit. */
export class GroupCommit {
  #pending: PendingWrite[] = [];
  #drainLoops = 0;
  #inFlight = 0;

  constructor(
    private readonly commit: (batches: Batch[]) => Promise<Row[][]>,
    private readonly isRowError: (error: unknown) => boolean,
  ) {}

  /**
   * `json` is one or more objects with commas between them, and is never split. Resolves with the
   * rows whose `key` column is `key`; without a key, all the rows. A statement never holds a key
   * twice: the later write waits for the next commit.
   */
  add(write: Write, key: string | undefined, json: string): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      this.#pending.push({ write, key, json, resolve, reject });
      if (this.#drainLoops < this.#maxCommitsInFlight()) void this.#drain();
    });
  }

  /** Two under load, so that Node prepares one commit while the database runs the other. */
  #maxCommitsInFlight(): number {
    const isBusy = this.#pending.length + this.#inFlight >= MIN_WRITES_TO_PIPELINE;
    return isBusy && this.#pending[0]?.write.pipelined ? 2 : 1;
  }

  async #drain(): Promise<void> {
    this.#drainLoops++;
    while (this.#pending.length > 0) {
      await new Promise((resolve) => setImmediate(resolve));
      const writes = this.#take();
      this.#inFlight += writes.length;
      if (writes.length > 0) await this.#flush(writes);
      this.#inFlight -= writes.length;
    }
    this.#drainLoops--;
  }

  #take(): PendingWrite[] {
    const writes: PendingWrite[] = [];
    const deferred: PendingWrite[] = [];
    const keys = new Set<string>();
    const share = Math.ceil((this.#pending.length + this.#inFlight) / this.#maxCommitsInFlight());
    const maxWrites = Math.min(share, MAX_WRITES);
    let characters = 0;
    for (const next of this.#pending) {
      const full = writes.length === maxWrites || characters + next.json.length > MAX_CHARACTERS;
      if (writes.length > 0 && (full || next.write.isolated)) break;
      const key = `${next.write.name} ${next.key}`;
      if (keys.has(key)) {
        deferred.push(next);
        continue;
      }
      keys.add(key);
      writes.push(next);
      characters += next.json.length;
    }
    this.#pending = deferred.concat(this.#pending.slice(writes.length + deferred.length));
    return writes;
  }

  async #flush(writes: PendingWrite[]): Promise<void> {
    const groups = [...groupBy(writes, ({ write }) => write)];
    try {
      const results = await this.commit(
        groups.map(([{ name, statements }, members]) => ({
          name,
          statements,
          json: `[${members.map(({ json }) => json).join()}]`,
        })),
      );
      groups.forEach(([, members], index) => resolveAll(members, results[index] ?? []));
    } catch (error) {
      if (writes.length === 1 || !this.isRowError(error)) {
        for (const each of writes) each.reject(error);
        return;
      }
      // One write may have failed them all, so commit each by itself.
      for (const each of writes) await this.#flush([each]);
    }
  }
}

function resolveAll(members: PendingWrite[], rows: Row[]): void {
  const byKey = groupBy(rows, (row) => row.key);
  for (const each of members) {
    each.resolve(each.key === undefined ? rows : (byKey.get(each.key) ?? []));
  }
}

function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
