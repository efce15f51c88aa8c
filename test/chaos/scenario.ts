import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerOptions } from '../../libs/durable/src/index.js';
import { startPostgres, startRedis } from '../support/servers.js';
import type { Evidence } from './checks.js';
import { CUTS, startCutter } from './cutter.js';
import { append, readLog } from './log.js';
import { Observer } from './observer.js';
import { isLong, makeLongOrder, makeOrders, seeded, type Order } from './orders.js';
import { until, type App, type AppSettings, type Site } from './processes.js';

export interface Size {
  seed: number;
  runs: number;
  /** Each fault also gets one long run, with this many lines and with large values. */
  longLines: number;
  /** Left out for the default settings. */
  worker?: WorkerOptions;
}

const DEFAULT_LEASE_MILLIS = 10_000;
/** Were a process to go by its own clock, signals would come too late and sleeps would not end. */
const SKEW_MILLIS = 1_200_000;
/** Workers get these in turn. */
const WORKER_SKEWS = [-SKEW_MILLIS, 0, SKEW_MILLIS];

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
  const cutter = await startCutter(postgres.url, site.log);
  try {
    const queue = redis ? { redis: redis.url } : { postgres: postgres.url };
    const store = { postgres: postgres.url, queue };
    const api = site.launch({
      ...store,
      postgres: cutter.url,
      worker: false,
      skewMillis: SKEW_MILLIS,
    });
    const faults = FLEET_FAULTS.filter(([, fault]) => redis || fault !== 'Redis flush');
    return await new Scenario(site, size, store, { api, cutter, postgres, redis }).play(3, faults);
  } finally {
    await site.close();
    await Promise.all([cutter.stop(), postgres.stop(), redis?.stop()]);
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
      cutter: Awaited<ReturnType<typeof startCutter>>;
      postgres: Awaited<ReturnType<typeof startPostgres>>;
      redis?: Awaited<ReturnType<typeof startRedis>>;
    },
  ) {
    this.random = seeded(size.seed);
    this.leaseMillis = size.worker?.leaseMillis ?? DEFAULT_LEASE_MILLIS;
  }

  async play(workers: number, faults: readonly (readonly [number, string])[]): Promise<Evidence> {
    const { site, size } = this;
    const short = makeOrders(size.runs, this.random);
    const shares = faults.map((_, turn) => [
      ...short.filter((_, n) => Math.floor((n * faults.length) / short.length) === turn),
      makeLongOrder(turn, size.longLines, this.random),
    ]);
    const orders = shares.flat();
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
      await this.disturb(shares, faults, observer);
      await this.awaitEnds(orders.length, observer);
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
      recordSizes: observer.recordSizes,
      plannedCuts: this.fleet ? CUTS : [],
      deaths: died.map((app) => app.stderr),
      backgroundErrors: site.apps.flatMap((app) => app.backgroundErrors.map((e) => e.message)),
    };
  }

  /** Gives up when no record has been added for long. The checks then name the runs that are left. */
  private async awaitEnds(runs: number, observer: Observer): Promise<void> {
    const patienceMillis = 20_000 + 4 * this.leaseMillis;
    for (let progressed = true; progressed && observer.endedRuns < runs;) {
      const { records } = observer;
      const hasNews = () => observer.records > records || observer.endedRuns === runs;
      progressed = await until('a record', hasNews, patienceMillis).catch(() => false);
    }
  }

  /** Each fault has its share of the orders: half trickle in before it, and half come at once. */
  private async disturb(
    shares: Order[][],
    faults: readonly (readonly [number, string])[],
    observer: Observer,
  ) {
    const placed: Promise<unknown>[] = [];
    for (const [turn, [leases, fault]] of faults.entries()) {
      const share = shares[turn];
      await Promise.all(this.workers.map((worker) => worker.ready));
      // A run that is isolated at two deaths in a row is rightly parked as the cause of them.
      await until(
        'no run to be isolated',
        async () => !(await observer.hasSuspect().catch(() => true)),
      );
      if (fault === 'SIGKILL' && !this.size.worker) await this.avoidTakeovers(leases);
      if (turn % 2 === 0) this.fleet?.cutter.arm();
      for (const [index, order] of share.entries()) {
        if (index < share.length / 2) await sleep((2 * leases * this.leaseMillis) / share.length);
        placed.push(this.place(order).catch((error) => error));
      }
      await sleep(this.random(50, 400));
      await this.inflict(fault, await until('a call under way', () => this.busiestWorker(fault)));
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

  /** Kills seek out long runs. Other faults are few and must hit a call, and theirs are too brief. */
  private async busiestWorker(fault: string): Promise<App | undefined> {
    const weightOf = (runId: string) => (!isLong(runId) ? 1 : fault === 'SIGKILL' ? 4 : 0);
    const runIds = await Promise.all(this.workers.map((worker) => worker.ask('runsUnderWay')));
    const calls = runIds.map((ids) => ids.reduce((sum, runId) => sum + weightOf(runId), 0));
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
    const { site, store, size, fleet } = this;
    const skewMillis = WORKER_SKEWS[site.apps.length % WORKER_SKEWS.length];
    return site.launch({ ...store, postgres: fleet?.cutter.url, worker: size.worker, skewMillis });
  }
}
