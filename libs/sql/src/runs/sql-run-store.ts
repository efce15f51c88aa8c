import { setTimeout as sleep } from 'node:timers/promises';
import type { RunStatus, Transaction } from '../../../durable/src/index.js';
import {
  hasEnded,
  type Heartbeat,
  type Lease,
  type NewRun,
  type Release,
  type RunStore,
  type StoredDefinition,
  type StoredRun,
} from '../../../durable/src/internal.js';
import type { Row } from '../database/connection.js';
import type { Database } from '../database/database.js';
import { unavailable } from '../database/errors.js';
import type { Write } from '../database/group-commit.js';
import { toLease, toRun } from './rows.js';
import { RunReader } from './run-reader.js';
import { runWrites, type RunStatements, type RunWrites } from './writes.js';

type Argument<Method extends keyof RunStore, Index extends number> = Parameters<
  RunStore[Method]
>[Index];
type Keyed = { readonly key: string } & Row;

/** How long an insert waits for an open transaction that has taken the same id. */
const MAX_LOCK_WAIT_MILLIS = 30_000;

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
  readonly #writes: RunWrites;
  readonly #retries: Pick<RunWrites, 'create' | 'archive'>;
  #appends = 0;

  constructor(database: Database, statements: RunStatements) {
    super(database);
    this.#writes = runWrites(database.dialect, statements);
    this.#retries = {
      create: { ...this.#writes.create, isolated: true },
      archive: { ...this.#writes.archive, isolated: true },
    };
  }

  open(warn?: (message: string) => void): Promise<void> {
    return this.database.open(warn);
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
    const row = await this.#writeOne(this.#writes.claim, { key: id, now, millis });
    if (!row || row.input !== null) return row && toRun(row);
    // The claim left the run's large values out.
    const run = await this.get(id);
    return (
      run && { ...toRun(row), input: run.input, attributes: run.attributes, summary: run.summary }
    );
  }

  async renew(leases: readonly Lease[], millis: number): Promise<Heartbeat[]> {
    if (leases.length === 0) return [];
    const rows = leases.map(({ id, epoch }) => ({ key: id, lease_epoch: epoch, millis }));
    return (await this.database.write(this.#writes.renew, rows)).map((row) => ({
      ...toLease(row),
      wakeUps: Number(row.nudges),
      cancelRequested: Boolean(row.cancel_requested),
    }));
  }

  async setIsolatedCrashes({ id, epoch }: Lease, count: number): Promise<boolean> {
    return Boolean(
      await this.#writeOne(this.#writes.setIsolatedCrashes, { key: id, lease_epoch: epoch, count }),
    );
  }

  async append({ id, epoch }: Lease, seq: number, bodies: readonly string[], cancelSeen: boolean) {
    // Several appends to one run may share a statement, so each has a key of its own.
    const row = {
      key: `${this.#appends++}`,
      run: id,
      lease_epoch: epoch,
      seq,
      cancel_seen: cancelSeen,
      bodies,
    };
    return Boolean(await this.#writeOne(this.#writes.append, row));
  }

  async release({ id, epoch }: Lease, release: Release): Promise<RunStatus | undefined> {
    const row = await this.#writeOne(this.#writes.release, {
      key: id,
      lease_epoch: epoch,
      new_status: release.status,
      now: release.now,
      new_due_at: release.dueAt,
      wake_ups_seen: release.wakeUpsSeen,
      in_doubt: release.inDoubt,
      new_summary: release.summary,
      new_needs: release.needs,
    });
    return row?.status as RunStatus | undefined;
  }

  async signal(
    id: string,
    { signalId, body, now, validatedFor = '' }: Argument<'signal', 1>,
  ): ReturnType<RunStore['signal']> {
    const row = { key: id, signalId, body, now, validatedFor };
    const before = await this.#writeOne(this.#writes.signal, row);
    if (!before) return { outcome: 'unknown' };
    if (before.kept)
      return { outcome: 'kept', ...(before.status === 'waiting' && { due: toLease(before) }) };
    if (!hasEnded(before.status as RunStatus)) {
      if (before.validated) return { outcome: 'duplicate' };
      return { outcome: 'unvalidated', definitionHash: before.definition_hash as string };
    }
    const known = signalId !== null && (await this.hasSignal(id, signalId));
    return { outcome: known ? 'duplicate' : 'ended' };
  }

  async requestCancel(id: string, now: number): ReturnType<RunStore['requestCancel']> {
    const before = await this.#writeOne(this.#writes.cancel, { key: id, now });
    if (!before) return { outcome: 'unknown' };
    if (hasEnded(before.status as RunStatus)) return { outcome: 'ended' };
    const woken = before.status === 'waiting' || before.status === 'parked';
    return { outcome: 'requested', ...(woken && { due: toLease(before) }) };
  }

  async reopen({ id, epoch }: Lease, seq: number, body: string, now: number): Promise<boolean> {
    return Boolean(
      await this.#writeOne(this.#writes.reopen, { key: id, lease_epoch: epoch, seq, body, now }),
    );
  }

  async unpark(capabilities: readonly string[], now: number): Promise<number> {
    if (capabilities.length === 0) return 0;
    const rows = capabilities.map((capability) => ({ capability, now }));
    return total(await this.database.write(this.#writes.unpark, rows));
  }

  async prune(before: number, limit: number): Promise<number> {
    return total(await this.database.write(this.#writes.prune, [{ before, max_runs: limit }]));
  }

  async #writeOne(write: Write, row: Keyed): Promise<Row | undefined> {
    return (await this.database.write(write, [row], row.key))[0];
  }

  /** If an open transaction has taken the id, retries apart from other inserts until it ends. */
  async #insert(kind: 'create' | 'archive', row: Keyed): Promise<boolean> {
    const deadline = performance.now() + MAX_LOCK_WAIT_MILLIS;
    for (let write = this.#writes[kind]; ; write = this.#retries[kind]) {
      try {
        return Boolean(await this.#writeOne(write, row));
      } catch (error) {
        const isLocked = this.database.dialect.isLockConflict((error as Error).cause);
        if (!isLocked || performance.now() > deadline) throw error;
      }
      if (write.isolated) await sleep(100);
    }
  }
}
