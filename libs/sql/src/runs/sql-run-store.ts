import { setTimeout as pause } from 'node:timers/promises';
import {
  hasEnded,
  type Lease,
  type NewRun,
  type Heartbeat,
  type Release,
  type RunStatus,
  type RunStore,
  type StoredDefinition,
  type StoredRun,
  type Transaction,
} from '../../../durable/src/contracts/run-store.js';
import type { Row } from '../database/connection.js';
import { isContested, unavailable } from '../database/errors.js';
import type { Write } from '../database/group-commit.js';
import { toLease, toRun } from './rows.js';
import { RunReader } from './run-reader.js';
import { runWrites } from './writes.js';

type Argument<Method extends keyof RunStore, Index extends number> = Parameters<
  RunStore[Method]
>[Index];
type Keyed = { readonly key: string } & Row;

const CONTEST_MILLIS = 30_000;

const total = (rows: Row[]) => rows.reduce((sum, row) => sum + Number(row.count), 0);

const newRow = ({ id, flowName, definitionHash, input, attributes, createdAt }: NewRun) => ({
  key: id,
  flowName,
  definitionHash,
  input,
  attributes,
  createdAt,
});

export class SqlRunStore extends RunReader implements RunStore {
  readonly #writes = runWrites(this.database.dialect);
  readonly #retries = {
    create: { ...this.#writes.create, alone: true },
    archive: { ...this.#writes.archive, alone: true },
  };
  #appends = 0;

  open(): Promise<void> {
    return this.database.open();
  }

  close(): Promise<void> {
    return this.database.close();
  }

  async saveDefinitions(definitions: readonly StoredDefinition[], within?: Transaction) {
    const rows = [...new Map(definitions.map(({ hash, body }) => [hash, { hash, body }])).values()];
    if (rows.length === 0) return;
    if (within) await this.database.within(within, this.#writes.saveDefinitions, rows);
    else await this.database.write(this.#writes.saveDefinitions, rows);
  }

  async create(run: NewRun, { leaseMillis, within }: Argument<'create', 1> = {}) {
    const row = { ...newRow(run), millis: leaseMillis };
    // The run that holds the id may be pruned before it is read, which frees the id.
    for (let tries = 0; tries < 3; tries++) {
      if (within) {
        const added = await this.database.within(within, this.#writes.createWithin, [row]);
        if (added.length > 0) return undefined;
        const [taken] = await this.database.within(within, this.#writes.findTaken, [
          { key: run.id },
        ]);
        if (taken) return { flowName: taken.flow_name as string, input: taken.input as string };
      } else {
        if (await this.#insert('create', row)) return undefined;
        const taken = await this.get(run.id);
        if (taken) return { flowName: taken.flowName, input: taken.input };
      }
    }
    const reason =
      "neither the insert nor the read gave a row; a transaction's query must give its rows";
    throw unavailable('The store', this.#writes.create.action, new Error(reason));
  }

  archive(run: Argument<'archive', 0>, bodies: readonly string[]): Promise<boolean> {
    const { status, endedAt, summary } = run;
    return this.#insert('archive', { ...newRow(run), status, endedAt, summary, bodies });
  }

  async claim(id: string, now: number, millis: number): Promise<StoredRun | undefined> {
    const row = await this.#one(this.#writes.claim, { key: id, now, millis });
    if (!row || row.input !== null) return row && toRun(row);
    const run = await this.get(id);
    return (
      run && { ...toRun(row), input: run.input, attributes: run.attributes, summary: run.summary }
    );
  }

  async renew(leases: readonly Lease[], millis: number): Promise<Heartbeat[]> {
    if (leases.length === 0) return [];
    const rows = leases.map(({ id, epoch }) => ({ key: id, held: epoch, millis }));
    return (await this.database.write(this.#writes.renew, rows)).map((row) => ({
      ...toLease(row),
      wakeUps: Number(row.nudges),
      cancelRequested: Boolean(row.cancel_requested),
    }));
  }

  async setIsolatedCrashes({ id, epoch }: Lease, count: number): Promise<boolean> {
    return Boolean(await this.#one(this.#writes.setStrikes, { key: id, held: epoch, count }));
  }

  async append({ id, epoch }: Lease, seq: number, bodies: readonly string[], seen: boolean) {
    // Several appends to one run may share a statement, so each has a key of its own.
    const row = { key: `${this.#appends++}`, run: id, held: epoch, seq, seen, bodies };
    return Boolean(await this.#one(this.#writes.append, row));
  }

  async release({ id, epoch }: Lease, release: Release): Promise<RunStatus | undefined> {
    const row = await this.#one(this.#writes.release, {
      key: id,
      held: epoch,
      next: release.status,
      now: release.now,
      due: release.dueAt,
      seen: release.wakeUpsSeen,
      cut: release.inDoubt,
      report: release.summary,
      lacks: release.needs,
    });
    return row?.status as RunStatus | undefined;
  }

  async signal(
    id: string,
    { signalId, body, now }: Argument<'signal', 1>,
  ): ReturnType<RunStore['signal']> {
    const before = await this.#one(this.#writes.signal, { key: id, signalId, body, now });
    if (!before) return { outcome: 'unknown' };
    if (before.kept)
      return { outcome: 'kept', ...(before.status === 'waiting' && { due: toLease(before) }) };
    if (!hasEnded(before.status as RunStatus)) return { outcome: 'duplicate' };
    const known = signalId !== null && (await this.hasSignal(id, signalId));
    return { outcome: known ? 'duplicate' : 'ended' };
  }

  async requestCancel(id: string, now: number): ReturnType<RunStore['requestCancel']> {
    const before = await this.#one(this.#writes.cancel, { key: id, now });
    if (!before) return { outcome: 'unknown' };
    if (hasEnded(before.status as RunStatus)) return { outcome: 'ended' };
    const woken = before.status === 'waiting' || before.status === 'parked';
    return { outcome: 'requested', ...(woken && { due: toLease(before) }) };
  }

  async reopen({ id, epoch }: Lease, seq: number, body: string, now: number): Promise<boolean> {
    return Boolean(await this.#one(this.#writes.reopen, { key: id, held: epoch, seq, body, now }));
  }

  async unpark(abilities: readonly string[], now: number): Promise<number> {
    if (abilities.length === 0) return 0;
    const rows = abilities.map((ability) => ({ ability, now }));
    return total(await this.database.write(this.#writes.unpark, rows));
  }

  async prune(before: number, most: number): Promise<number> {
    return total(await this.database.write(this.#writes.prune, [{ before, most }]));
  }

  async #one(write: Write, row: Keyed): Promise<Row | undefined> {
    return (await this.database.write(write, [row], row.key))[0];
  }

  /** An id that an open transaction holds is tried again apart from the rest, until that ends. */
  async #insert(kind: 'create' | 'archive', row: Keyed): Promise<boolean> {
    const deadline = performance.now() + CONTEST_MILLIS;
    for (let write = this.#writes[kind]; ; write = this.#retries[kind]) {
      try {
        return Boolean(await this.#one(write, row));
      } catch (error) {
        if (!isContested((error as Error).cause) || performance.now() > deadline) throw error;
      }
      if (write.alone) await pause(100);
    }
  }
}
