import { setTimeout as sleep } from 'node:timers/promises';
import type { RunStatus, Transaction } from '../../../durable/src/index.js';
import { hasEnded, splitLane } from '../../../durable/src/internal.js';
import type { Heartbeat, Lane, Lease, NewRun, NewSignal } from '../../../durable/src/internal.js';
import type { Release, Renewal, RunStore } from '../../../durable/src/internal.js';
import type { StoredDefinition, StoredRun } from '../../../durable/src/internal.js';
import type { BatchQuery } from '../database/batcher.js';
import type { Row } from '../database/connection.js';
import type { Database } from '../database/database.js';
import { unavailable } from '../database/errors.js';
import { runQueries, type RunStatements } from './queries.js';
import { MAX_INLINE_INPUT } from './read-statements.js';
import { toHeartbeat, toRun } from './rows.js';
import { RunReader } from './run-reader.js';

type Argument<Method extends keyof RunStore, Index extends number> = Parameters<
  RunStore[Method]
>[Index];
type Keyed = { readonly key: string } & Row;

/** How long an insert waits for an open transaction that has taken the same id. */
const MAX_LOCK_WAIT_MILLIS = 30_000;

function newRow({ id, uid, flowName, definitionHash, input, attributes, createdAt }: NewRun) {
  const isLarge = Buffer.byteLength(input) > MAX_INLINE_INPUT;
  return {
    key: id,
    uid,
    flowName,
    definitionHash,
    input: isLarge ? '' : input,
    largeInput: isLarge ? input : undefined,
    attributes,
    createdAt,
  };
}

const renewalRow = ({ lease, usedSignalBytes }: Renewal, millis: number) => ({
  key: lease.id,
  lease_uid: lease.uid,
  lease_epoch: lease.epoch,
  used_bytes: usedSignalBytes,
  millis,
});

export class SqlRunStore extends RunReader implements RunStore {
  /** Makes keys for requests of which one statement may hold several for the same run. */
  #requests = 0;

  constructor(database: Database, statements: RunStatements) {
    super(database, runQueries(database.dialect, statements));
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
    if (within) await this.database.within(within, this.queries.saveDefinitions, rows);
    else await this.database.batch(this.queries.saveDefinitions, rows);
  }

  async create(run: NewRun, { leaseMillis, within }: Argument<'create', 1> = {}) {
    const { create, createWithin } = this.queries;
    const row = { ...newRow(run), millis: leaseMillis };
    // The run that holds the id may be pruned before it is read, which frees the id.
    for (let tries = 0; tries < 3; tries++) {
      const isAdded = within
        ? (await this.database.within(within, createWithin, [row])).some(({ key }) => key)
        : await this.#insert(create, row);
      if (isAdded) return undefined;
      const taken = within ? await this.#takenWithin(within, run) : await this.#taken(run);
      if (taken) return taken;
    }
    const reason =
      "neither the insert nor the read gave a row; a transaction's query must give its rows";
    throw unavailable('The store', create.action, new Error(reason));
  }

  archive(run: Argument<'archive', 0>, bodies: readonly string[]): Promise<boolean> {
    const { status, endedAt, summary } = run;
    return this.#insert(this.queries.archive, { ...newRow(run), status, endedAt, summary, bodies });
  }

  async claim(lane: Lane, limit: number, now: number, millis: number): Promise<StoredRun[]> {
    const { claimExpired, claimParked, claimTimed } = this.queries;
    const [kind, name] = splitLane(lane);
    const query = kind === 'expired' ? claimExpired : kind === 'parked' ? claimParked : claimTimed;
    const request = { key: lane, name, max_runs: limit, now, millis };
    const rows = await this.database.batch(query, [request], lane);
    const runs = await Promise.all(
      rows.map(async (row) => {
        if (row.attributes !== null) return toRun(row);
        // The claim left the run's large values out.
        const run = await this.get(row.id as string);
        return run ? toRun({ ...row, attributes: run.attributes, summary: run.summary }) : [];
      }),
    );
    return runs.flat().sort((one, other) => one.createdAt - other.createdAt);
  }

  async renewAll(renewals: readonly Renewal[], millis: number): Promise<Heartbeat[]> {
    if (renewals.length === 0) return [];
    const rows = renewals.map((renewal) => renewalRow(renewal, millis));
    return (await this.database.batch(this.queries.renewAll, rows)).map(toHeartbeat);
  }

  async renew(renewal: Renewal, millis: number): Promise<Heartbeat | undefined> {
    const row = await this.#writeOne(this.queries.renew, renewalRow(renewal, millis));
    return row && toHeartbeat(row);
  }

  async setIsolatedCrashes({ id, uid, epoch }: Lease, count: number): Promise<boolean> {
    const row = { key: id, lease_uid: uid, lease_epoch: epoch, count };
    return Boolean(await this.#writeOne(this.queries.setIsolatedCrashes, row));
  }

  async append(lease: Lease, seq: number, bodies: readonly string[], cancelSeen: boolean) {
    const row = {
      key: `${this.#requests++}`,
      run: lease.id,
      lease_uid: lease.uid,
      lease_epoch: lease.epoch,
      seq,
      cancel_seen: cancelSeen,
      bodies,
    };
    return Boolean(await this.#writeOne(this.queries.append, row));
  }

  async release({ id, uid, epoch }: Lease, release: Release): ReturnType<RunStore['release']> {
    const row = await this.#writeOne(this.queries.release, {
      key: id,
      lease_uid: uid,
      lease_epoch: epoch,
      new_status: release.status,
      now: release.now,
      new_due_at: release.dueAt,
      wake_ups_seen: release.wakeUpsSeen,
      used_bytes: release.usedSignalBytes,
      new_in_doubt: release.inDoubt,
      new_summary: release.summary,
      new_missing: release.missing,
    });
    return row && { status: row.status as RunStatus, ...laneIf(row, 'queued') };
  }

  async signal(id: string, signal: NewSignal): ReturnType<RunStore['signal']> {
    const { signalId, validatedFor = '' } = signal;
    const position = this.#requests++ % 2 ** 31;
    // Two signals with the same id get the same key, which keeps them out of one statement.
    const key = signalId === null ? `${position}` : JSON.stringify([id, signalId]);
    const row = { ...signal, key, run: id, position, validatedFor };
    const before = await this.#writeOne(this.queries.signal, row);
    if (!before) return { outcome: 'unknown' };
    if (before.kept) return { outcome: 'kept', ...laneIf(before, 'waiting', 'queued') };
    const isOpen = !hasEnded(before.status as RunStatus);
    if (isOpen && !before.validated) {
      return { outcome: 'unvalidated', definitionHash: before.definition_hash as string };
    }
    if (isOpen && before.has_room) return { outcome: 'duplicate' };
    if (signalId !== null && (await this.hasSignal(id, signalId))) return { outcome: 'duplicate' };
    return { outcome: isOpen ? 'full' : 'ended' };
  }

  async requestCancel(id: string, now: number): ReturnType<RunStore['requestCancel']> {
    const before = await this.#writeOne(this.queries.cancel, { key: id, now });
    if (!before) return { outcome: 'unknown' };
    if (hasEnded(before.status as RunStatus)) return { outcome: 'ended' };
    return { outcome: 'requested', ...(before.status !== 'running' && { lane: 'cancelled:' }) };
  }

  async reopen({ id, uid, epoch }: Lease, seq: number, body: string, now: number) {
    const row = { key: id, lease_uid: uid, lease_epoch: epoch, seq, body, now };
    return (await this.#writeOne(this.queries.reopen, row))?.lane as Lane | undefined;
  }

  async prune(before: number, limit: number): Promise<number> {
    const rows = await this.database.batch(this.queries.prune, [{ before, max_runs: limit }]);
    return rows.reduce((sum, row) => sum + Number(row.count), 0);
  }

  async #writeOne(query: BatchQuery, row: Keyed): Promise<Row | undefined> {
    return (await this.database.batch(query, [row], row.key))[0];
  }

  async #taken({ id }: NewRun) {
    const run = await this.get(id);
    const input = run && (run.input ?? (await this.input(id)));
    return input === undefined ? undefined : { flowName: run!.flowName, input };
  }

  async #takenWithin(within: Transaction, { id }: NewRun) {
    const [row] = await this.database.within(within, this.queries.findTaken, [{ key: id }]);
    return row && { flowName: row.flow_name as string, input: row.input as string };
  }

  /** If an open transaction has taken the id, retries apart from other inserts until it ends. */
  async #insert(insert: BatchQuery, row: Keyed): Promise<boolean> {
    const deadline = performance.now() + MAX_LOCK_WAIT_MILLIS;
    for (let query = insert; ; query = this.alone(insert)) {
      try {
        return Boolean(await this.#writeOne(query, row));
      } catch (error) {
        const isLocked = this.database.dialect.isLockConflict((error as Error).cause);
        if (!isLocked || performance.now() > deadline) throw error;
      }
      if (query.alone) await sleep(100);
    }
  }
}

const laneIf = ({ status, lane }: Row, ...statuses: RunStatus[]) =>
  statuses.includes(status as RunStatus) && { lane: lane as Lane };
