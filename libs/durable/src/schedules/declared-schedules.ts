import { hash, randomUUID } from 'node:crypto';
import { SystemException } from '../../../core/src/index.js';
import { messageOf, type Plan } from '../../../core/src/internal.js';
import { toWire } from '../codec/wire.js';
import type { StoredSchedule } from '../contracts/schedule-store.js';
import type { Services } from '../services.js';
import { describeSchedule, encodeSchedule, rewrite, type WrittenSchedule } from './schedule.js';

export const CONFIRM_MILLIS = 10_000;
/** No worker has confirmed a schedule for this long, so none that has it is left. */
const ABANDONED_MILLIS = 3 * CONFIRM_MILLIS;

/**
 * Keeps the store in step with the schedules that are written in this worker's flows.
 *
 * In a deploy, workers disagree, and none can tell an old replica's restart from a rollback. So the
 * worker that boots last decides what a schedule says, and only workers that have the same fire it. They
 * confirm it regularly. When they are all gone, another worker puts its own version in, or retires it.
 */
export class DeclaredSchedules {
  private readonly own = new Map<string, WrittenSchedule>();
  private readonly flowNames = new Set<string>();
  /** The store may have declared schedules. Without any, there is nothing to do. */
  mayBeStored = true;

  constructor(
    private readonly services: Services,
    plans: readonly Plan[],
  ) {
    const { codec } = services;
    for (const { root } of plans) {
      this.flowNames.add(root.name);
      for (const definition of root.definition.schedules ?? []) {
        try {
          const written = encodeSchedule(codec, root.name, definition);
          if (this.own.has(written.id)) throw new Error('an earlier schedule has the same name');
          const declared = hash(
            'sha256',
            JSON.stringify([written.id, toWire(definition, codec.policy)]),
          );
          this.own.set(written.id, { ...written, declared });
        } catch (cause) {
          this.reportLeftOut({ flowName: root.name, name: definition.name }, cause);
        }
      }
    }
  }

  get hashes(): string[] {
    return [...this.own.values()].map(({ declared }) => declared!);
  }

  has({ id, declared }: StoredSchedule): boolean {
    return this.own.get(id)?.declared === declared;
  }

  /** At boot. It writes even what is unchanged, which is then encrypted with the current key. */
  async install(): Promise<void> {
    const { store, engine } = this.services;
    const install = async (written: WrittenSchedule) => {
      for (let isSaved = false; !isSaved;) {
        const old = await store.schedules.get(written.id);
        // This may be an old replica, and what was given to `set` is kept nowhere else.
        if (old?.declared === null) {
          const text =
            'FlowSchedules.set has made one of that name. Remove that one, or rename this';
          return this.reportLeftOut(written, new Error(text));
        }
        isSaved = await store.schedules.save(
          rewrite(written, old, engine.clock.now()),
          old?.version,
        );
      }
    };
    await Promise.all([...this.own.values()].map(install));
  }

  /** A write that loses a race is left to the next time. */
  async reconcile(): Promise<void> {
    if (!this.mayBeStored) return;
    const { schedules } = this.services.store;
    const now = this.services.engine.clock.now();
    const stored = await schedules.declared();
    this.mayBeStored = stored.length + this.own.size > 0;
    const confirmed = stored.filter((each) => this.has(each));
    const abandoned = stored.filter(
      (each) => !this.has(each) && now - each.confirmedAt! >= ABANDONED_MILLIS,
    );
    const storedIds = new Set(stored.map(({ id }) => id));
    const absent = [...this.own.values()].filter(({ id }) => !storedIds.has(id));
    await Promise.all([
      confirmed.length > 0 && schedules.confirm(confirmed, now),
      ...abandoned.map((old) => this.replace(old, now)),
      ...absent.map(async (written) => {
        const old = await schedules.get(written.id);
        if (old && !old.retired) return;
        // It was retired while this worker could not confirm it, which must cost no tick.
        await schedules.save(rewrite(written, old, now, old?.confirmedAt ?? now), old?.version);
      }),
    ]);
  }

  private reportLeftOut(details: Pick<StoredSchedule, 'flowName' | 'name'>, cause: unknown): void {
    const text = `The ${describeSchedule(details)} is left out: ${messageOf(cause)}`;
    this.services.settings.onError(new SystemException(text, { code: 'SCHEDULE_REFUSED', cause }));
  }

  private replace(old: StoredSchedule, now: number): Promise<boolean> {
    const { schedules } = this.services.store;
    const written = this.own.get(old.id);
    if (written) return schedules.save(rewrite(written, old, now, old.confirmedAt!), old.version);
    // The row stays, so that a rollback finds its pause and its last tick. The flow may also be that of
    // another app, which is only down, and will want the ticks that it has missed.
    const tickAt = this.flowNames.has(old.flowName) ? null : old.tickAt;
    return schedules.save({ ...old, version: randomUUID(), retired: true, tickAt }, old.version);
  }
}
