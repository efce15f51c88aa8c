import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerOptions } from '../../libs/durable/src/index.js';
import { startPostgres, startRedis } from '../support/servers.js';
import type { Evidence } from './checks.js';
import { append, readLog } from './log.js';
import { Observer } from './observer.js';
import { makeOrders, seeded, type Order } from './orders.js';
import { until, type App, type AppSettings, type Site } from './processes.js';

export interface Size {
  seed: number;
  runs: number;
  /** Left out for the default settings. */
  worker?: WorkerOptions;
}

const DEFAULT_LEASE_MILLIS = 10_000;

/** Each fault, after a pause that is counted in leases. */
const FLEET_FAULTS = [
  [0.2, 'SIGKILL'],
  [0.1, 'SIGKILL'],
  [0.1, 'Redis flush'],
  [0.1, 'SIGKILL'],
  [1.3, 'PostgreSQL restart'],
  [0.4, 'SIGSTOP'],
  [0.3, 'SIGKILL'],
  [0.1, 'Redis flush'],
  [0.1, 'SIGKILL'],
  [0.1, 'SIGKILL'],
] as const;
const SQLITE_FAULTS = [0.2, 0.1, 1.3, 0.1, 0.1].map((pause) => [pause, 'SIGKILL'] as const);

/** Three workers and a process that only starts runs, on PostgreSQL, with the queue there or in Redis. */
export async function crashFleet(
  site: Site,
  size: Size,
  broker: 'redis' | 'postgres',
): Promise<Evidence> {
  const postgres = await startPostgres();
  const redis = broker === 'redis' ? await startRedis() : undefined;
  try {
    const queue = redis ? { redis: redis.url } : { postgres: postgres.url };
    const store = { postgres: postgres.url, queue };
    const api = site.launch({ ...store, worker: false });
    const faults = FLEET_FAULTS.filter(([, fault]) => redis || fault !== 'Redis flush');
    return await new Scenario(site, size, store, { api, postgres, redis }).play(3, faults);
  } finally {
    await site.close();
    await Promise.all([postgres.stop(), redis?.stop()]);
  }
}

/** One process on a SQLite file, which is killed while it starts runs as well as works on them. */
export async function crashSqlite(site: Site, size: Size): Promise<Evidence> {
  const store = { sqlite: join(site.folder, 'runs.db') };
  return new Scenario(site, size, store).play(1, SQLITE_FAULTS).finally(() => site.close());
}

class Scenario {
  private workers: App[] = [];
  private readonly killed = new Set<App>();
  private readonly killTimes: number[] = [];
  private readonly random: ReturnType<typeof seeded>;
  private readonly leaseMillis: number;

  constructor(
    private readonly site: Site,
    private readonly size: Size,
    private readonly store: AppSettings,
    private readonly fleet?: {
      api: App;
      postgres: Awaited<ReturnType<typeof startPostgres>>;
      redis?: Awaited<ReturnType<typeof startRedis>>;
    },
  ) {
    this.random = seeded(size.seed);
    this.leaseMillis = size.worker?.leaseMillis ?? DEFAULT_LEASE_MILLIS;
  }

  async play(workers: number, faults: readonly (readonly [number, string])[]): Promise<Evidence> {
    const { site, size } = this;
    const orders = makeOrders(size.runs, this.random);
    this.workers = Array.from({ length: workers }, () => this.launchWorker());
    await Promise.all(site.apps.map((app) => app.ready));

    const observer = new Observer(this.store, site.log);
    let watching = true;
    const watch = async () => {
      // It fails while the database is down. Should it never work, every run counts as lost.
      for (; watching; await sleep(100)) await observer.look().catch(() => undefined);
    };
    const watched = watch();
    try {
      await this.disturb(orders, faults, observer);
      const allEnded = () => observer.endedRuns === orders.length;
      // The checks name the runs that did not make it.
      await until('the runs to end', allEnded, 20_000 + 4 * this.leaseMillis).catch(
        () => undefined,
      );
    } finally {
      watching = false;
      await watched;
      await observer.close();
    }

    const outcomes = {};
    for (const [runId, status] of observer.statuses) {
      if (/completed|failed|cancelled/.test(status)) {
        outcomes[runId] = await this.insist('outcome', runId).catch(({ message }) => ({ message }));
      }
    }
    const died = site.apps.filter((app) => app.state === 'gone' && !this.killed.has(app));
    return {
      orders,
      outcomes,
      log: readLog(site.log),
      statuses: Object.fromEntries(observer.statuses),
      everParked: [...observer.everParked],
      deaths: died.map((app) => app.stderr),
      backgroundErrors: site.apps.flatMap((app) => app.backgroundErrors.map((e) => e.message)),
    };
  }

  /** Each fault has its share of the orders: half trickle in before it, and half come at once. */
  private async disturb(
    orders: Order[],
    faults: readonly (readonly [number, string])[],
    observer: Observer,
  ) {
    const placed: Promise<unknown>[] = [];
    for (const [turn, [leases, fault]] of faults.entries()) {
      const share = orders.filter(
        (_, n) => Math.floor((n * faults.length) / orders.length) === turn,
      );
      await Promise.all(this.workers.map((worker) => worker.ready));
      // A run that is isolated at two deaths in a row is rightly parked as the cause of them.
      await until(
        'no run to be isolated',
        async () => !(await observer.hasSuspect().catch(() => true)),
      );
      if (fault === 'SIGKILL' && !this.size.worker) await this.avoidTakeovers(leases);
      for (const [index, order] of share.entries()) {
        if (index < share.length / 2) await sleep((2 * leases * this.leaseMillis) / share.length);
        placed.push(this.place(order).catch((error) => error));
      }
      await sleep(this.random(50, 400));
      await this.inflict(fault, await until('a call under way', () => this.busiestWorker()));
    }
    const refusal = (await Promise.all(placed)).find(Boolean);
    if (refusal) throw refusal;
  }

  /**
   * Killing a worker as it takes runs over costs them a second lease, which would be measured
   * against the first kill. The short test measures no times, and lets that happen.
   */
  private async avoidTakeovers(leasesAhead: number): Promise<void> {
    const clashes = (killedAt: number) => {
      const age = (Date.now() - killedAt) / this.leaseMillis + leasesAhead;
      return age > 0.7 && age < 1.5;
    };
    while (this.killTimes.some(clashes)) await sleep(100);
  }

  private async inflict(fault: string, worker: App): Promise<void> {
    const note = (pid?: number) => append(this.site.log, { type: 'fault', fault, pid });
    if (fault === 'SIGKILL') {
      this.killed.add(worker);
      await worker.kill();
      note(worker.child.pid);
      this.killTimes.push(Date.now());
      this.workers = this.workers.map((other) => (other === worker ? this.launchWorker() : other));
    } else if (fault === 'SIGSTOP') {
      await worker.ask('freeze');
      note(worker.child.pid);
      await sleep(1.3 * this.leaseMillis + 2000);
      worker.child.kill('SIGCONT');
    } else {
      note();
      if (fault === 'Redis flush') await this.fleet!.redis!.flush();
      else await this.fleet!.postgres.restart(() => sleep(0.2 * this.leaseMillis));
    }
  }

  private async busiestWorker(): Promise<App | undefined> {
    const calls = await Promise.all(this.workers.map((worker) => worker.ask('callsUnderWay')));
    const most = Math.max(...calls);
    return most > 0 ? this.workers[calls.indexOf(most)] : undefined;
  }

  private async place({ runId, input, signalAfterMillis }: Order): Promise<void> {
    await this.insist('start', 'order', input, { runId });
    await sleep(signalAfterMillis);
    await this.insist(
      'signal',
      runId,
      'approved',
      { approver: `approver of ${runId}` },
      { id: 'a' },
    );
  }

  /** Repeats a request until it is acknowledged, and never after that. */
  private async insist(method: string, ...args: unknown[]) {
    for (const deadline = Date.now() + 60_000; ; await sleep(200)) {
      try {
        const app = await (this.fleet?.api ?? this.workers[0]).ready;
        return await app.ask(method, ...args);
      } catch (error) {
        const passing = ['STORE_UNAVAILABLE', 'PROCESS_GONE'].includes((error as any).code);
        if (!passing || this.site.closed || Date.now() > deadline) throw error;
      }
    }
  }

  private launchWorker(): App {
    return this.site.launch({ ...this.store, worker: this.size.worker });
  }
}
