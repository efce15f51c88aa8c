import { nextTurn, type Semaphore } from '../../../platform/src/internal.js';
import type { Batch, Row } from './connection.js';

/**
 * One kind of request, whose statements take any number of rows at once. A read is one statement,
 * and so is a write unless the dialect has `singleWriter`.
 */
export interface BatchQuery {
  readonly name: string;
  /** Completes "could not ...". */
  readonly action: string;
  readonly statements: readonly string[];
  /** It changes nothing, so requests with the same key share one answer. */
  readonly readOnly?: boolean;
  /** Is sent without any other, because it is likely to fail or has a large answer. */
  readonly alone?: boolean;
  /** Two commits of this write never wait for each other's locks, so both may be in flight. */
  readonly pipelined?: boolean;
  /** Waits neither behind other requests nor for a connection that they use. */
  readonly urgent?: boolean;
  /** With `singleWriter`: the statements run once for each request, in one transaction. */
  readonly oneByOne?: boolean;
}

export interface Request {
  readonly query: BatchQuery;
  readonly key: string | undefined;
  /** One or more objects with commas between them. It is never split. */
  readonly json: string;
  /** False once the caller has had its error, after which the request is not sent any more. */
  readonly isWanted: () => boolean;
  /** Gets the rows whose `key` column is `key`; without a key, all the rows. */
  readonly resolve: (rows: Row[]) => void;
  readonly reject: (error: unknown) => void;
}

const MAX_REQUESTS = 256;
const MIN_REQUESTS_TO_PIPELINE = 24;
const MAX_CHARACTERS = 2 * 1024 * 1024;

/**
 * Sends together whatever arrives in one turn of the event loop, or while the last batch is under
 * way. For writes that is group commit. A statement never holds a key twice: the later write waits
 * for the next batch.
 */
export class Batcher {
  #pending: Request[] = [];
  #drainLoops = 0;
  #inFlight = 0;

  constructor(
    private readonly send: (batches: Batch[]) => Promise<Row[][]>,
    private readonly isRowError: (error: unknown) => boolean,
    private readonly connections: Semaphore | undefined,
  ) {}

  add(request: Request): void {
    this.#pending[request.query.urgent ? 'unshift' : 'push'](request);
    if (this.#drainLoops < this.#maxBatchesInFlight()) void this.#drain();
  }

  /** Two under load, so that Node prepares one commit while the database runs the other. */
  #maxBatchesInFlight(): number {
    const isBusy = this.#pending.length + this.#inFlight >= MIN_REQUESTS_TO_PIPELINE;
    return isBusy && this.#pending[0]?.query.pipelined ? 2 : 1;
  }

  async #drain(): Promise<void> {
    this.#drainLoops++;
    while (this.#pending.length > 0) {
      await nextTurn();
      await this.connections?.acquire();
      const requests = this.#take();
      this.#inFlight += requests.length;
      if (requests.length > 0) await this.#flush(requests);
      this.#inFlight -= requests.length;
      this.connections?.release();
    }
    this.#drainLoops--;
  }

  #take(): Request[] {
    const requests: Request[] = [];
    const deferred: Request[] = [];
    const keys = new Set<string>();
    const share = Math.ceil((this.#pending.length + this.#inFlight) / this.#maxBatchesInFlight());
    let room = Math.min(share, MAX_REQUESTS);
    let characters = 0;
    let seen = 0;
    for (const next of this.#pending) {
      const isFull = room === 0 || characters + next.json.length > MAX_CHARACTERS;
      if (requests.length > 0 && (isFull || next.query.alone)) break;
      seen++;
      if (!next.isWanted()) continue;
      const key = `${next.query.name} ${next.key}`;
      if (keys.has(key)) {
        (next.query.readOnly ? requests : deferred).push(next);
        continue;
      }
      keys.add(key);
      requests.push(next);
      characters += next.json.length;
      room = next.query.alone ? 0 : room - 1;
    }
    this.#pending = deferred.concat(this.#pending.slice(seen));
    return requests;
  }

  async #flush(requests: Request[]): Promise<void> {
    const groups = [...groupBy(requests, (each) => (each.query.oneByOne ? each : each.query))];
    try {
      const results = await this.send(groups.map(([, members]) => toBatch(members)));
      groups.forEach(([, members], index) => resolveAll(members, results[index] ?? []));
    } catch (error) {
      if (requests.length === 1 || !this.isRowError(error)) {
        for (const each of requests) each.reject(error);
        return;
      }
      // One request may have failed them all, so send each by itself.
      for (const each of requests) if (each.isWanted()) await this.#flush([each]);
    }
  }
}

function toBatch(members: readonly Request[]): Batch {
  const { name, statements, readOnly } = members[0]!.query;
  const rows = members.map(({ json }) => json);
  return { name, statements, json: `[${(readOnly ? [...new Set(rows)] : rows).join()}]` };
}

function resolveAll(members: Request[], rows: Row[]): void {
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

/** Gives each query the name of its key. */
export function namedQueries<Name extends string>(
  queries: Record<Name, Omit<BatchQuery, 'name'>>,
): Record<Name, BatchQuery> {
  const named = Object.entries<object>(queries).map(([name, query]) => [name, { name, ...query }]);
  return Object.fromEntries(named) as Record<Name, BatchQuery>;
}
