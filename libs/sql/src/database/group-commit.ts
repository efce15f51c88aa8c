import type { Change, Row } from './connection.js';
import { blamesOneRow } from './errors.js';

/** One kind of write. On PostgreSQL it is a single statement. */
export interface Write {
  readonly name: string;
  /** Completes "could not ...". */
  readonly action: string;
  readonly statements: readonly string[];
  /** Keeps a write that is likely to fail from taking others with it. */
  readonly alone?: boolean;
  /** Two statements of this write cannot wait for each other, so they may be under way at once. */
  readonly overlaps?: boolean;
}

interface Waiting {
  readonly write: Write;
  readonly key: string | undefined;
  readonly json: string;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

const MAX_WRITES = 256;
const MIN_TO_HALVE = 24;
const MAX_CHARACTERS = 2 * 1024 * 1024;

/** Commits together whatever arrives in one turn of the event loop or during the last commit. */
export class GroupCommit {
  #waiting: Waiting[] = [];
  #flushers = 0;
  #underWay = 0;

  constructor(private readonly commit: (changes: Change[]) => Promise<Row[][]>) {}

  /**
   * `json` is one or more objects with commas between them, and is never split. The answer is the
   * rows whose `key` column is `key`; without a key, all the rows. A statement never holds a key
   * twice: the later write waits for the next commit.
   */
  add(write: Write, key: string | undefined, json: string): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ write, key, json, resolve, reject });
      if (this.#flushers < this.#parts()) void this.#drain();
    });
  }

  /** A crowd goes in two halves, so that the app works on one while the database has the other. */
  #parts(): number {
    const crowded = this.#waiting.length + this.#underWay >= MIN_TO_HALVE;
    return crowded && this.#waiting[0]?.write.overlaps ? 2 : 1;
  }

  async #drain(): Promise<void> {
    this.#flushers++;
    while (this.#waiting.length > 0) {
      await new Promise((resolve) => setImmediate(resolve));
      const batch = this.#take();
      this.#underWay += batch.length;
      if (batch.length > 0) await this.#flush(batch);
      this.#underWay -= batch.length;
    }
    this.#flushers--;
  }

  #take(): Waiting[] {
    const batch: Waiting[] = [];
    const repeats: Waiting[] = [];
    const keys = new Set<string>();
    const share = Math.ceil((this.#waiting.length + this.#underWay) / this.#parts());
    const most = Math.min(share, MAX_WRITES);
    let characters = 0;
    for (const next of this.#waiting) {
      const full = batch.length === most || characters + next.json.length > MAX_CHARACTERS;
      if (batch.length > 0 && (full || next.write.alone)) break;
      const key = `${next.write.name} ${next.key}`;
      if (keys.has(key)) {
        repeats.push(next);
        continue;
      }
      keys.add(key);
      batch.push(next);
      characters += next.json.length;
    }
    this.#waiting = repeats.concat(this.#waiting.slice(batch.length + repeats.length));
    return batch;
  }

  async #flush(batch: Waiting[]): Promise<void> {
    const groups = [...groupBy(batch, ({ write }) => write)];
    try {
      const results = await this.commit(
        groups.map(([{ name, statements }, members]) => ({
          name,
          statements,
          json: `[${members.map(({ json }) => json).join()}]`,
        })),
      );
      groups.forEach(([, members], index) => answer(members, results[index] ?? []));
    } catch (error) {
      if (batch.length === 1 || !blamesOneRow(error)) {
        for (const waiting of batch) waiting.reject(error);
        return;
      }
      for (const waiting of batch) await this.#flush([waiting]);
    }
  }
}

function answer(members: Waiting[], rows: Row[]): void {
  const byKey = groupBy(rows, (row) => row.key);
  for (const waiting of members) {
    waiting.resolve(waiting.key === undefined ? rows : (byKey.get(waiting.key) ?? []));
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
