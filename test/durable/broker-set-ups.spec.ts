import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { Cluster } from 'ioredis';
import { bullmqDispatcher } from '../../libs/bullmq/src/index.js';
import { startPgbouncer, startRedis } from '../support/servers.js';
import { sharedPostgres } from '../support/shared.js';
import { describeWith } from '../support/stores.js';

const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).toReversed()) await cleanUp();
});

async function until(condition, meanwhile = () => {}) {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries === 400) throw new Error(`Never came true: ${condition}`);
    meanwhile();
    await sleep(50);
  }
}

async function start(options) {
  const dispatcher = bullmqDispatcher(options).createDispatcher();
  const [seen, errors] = [[], []];
  cleanUps.push(() => dispatcher.close());
  await dispatcher.open((error) => errors.push(error.message));
  dispatcher.consume(async (due) => void seen.push(...due.keys()));
  const offer = (id) => dispatcher.offer(new Map([[id, 1]]));
  return {
    dispatcher,
    errors,
    /** Offers the run again and again, as a worker does, until it is delivered. */
    deliver: (id) =>
      until(
        () => seen.includes(id),
        () => offer(id),
      ),
    async firstError() {
      await until(
        () => errors.length > 0,
        () => offer('any'),
      );
      return errors[0];
    },
  };
}

/** Acts like a DNS name: new connections go to `target`, and open ones stay where they are. */
async function startEndpoint(target) {
  const endpoint = { target, port: 0 };
  const server = createServer((client) => {
    const upstream = connect(endpoint.target.port, '127.0.0.1');
    client.on('error', () => upstream.destroy());
    upstream.on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => server.close());
  return Object.assign(endpoint, { port: server.address().port });
}

describeWith('redis', 'a Redis failover that demotes the primary', () => {
  it("is followed, whatever the app's own reconnectOnError says", async () => {
    const [old, promoted] = await Promise.all([startRedis(), startRedis()]);
    cleanUps.push(old.stop, promoted.stop);
    const endpoint = await startEndpoint(old);
    const address = { host: '127.0.0.1', port: endpoint.port };
    const asked = [];
    const reconnectOnError = (error) => (asked.push(error.message), false);
    const workers = [
      await start({ redis: `redis://127.0.0.1:${endpoint.port}`, queue: 'a' }),
      await start({ redis: { ...address, reconnectOnError }, queue: 'b' }),
    ];
    await Promise.all(workers.map((worker) => worker.deliver('before')));

    // The address changes last, so the first reconnections still reach the old primary.
    await old.send('replicaof', '127.0.0.1', promoted.port);
    for (const worker of workers) expect(await worker.firstError()).toMatch(/READONLY|UNBLOCKED/);
    endpoint.target = promoted;
    await Promise.all(workers.map((worker) => worker.deliver('after')));
    expect(asked).not.toEqual([]);
  });
});

describeWith('redis', 'Redis in cluster mode', () => {
  // The slot of {bareflow} is on `owner`. Clients are given only the address of `seed`.
  let seed, owner, replica, nodes;
  const clusterAt = ({ port }, options = {}) =>
    new Cluster([{ host: '127.0.0.1', port }], { lazyConnect: true, ...options });
  const everyNodeSays = (text, ...command) =>
    until(async () =>
      (await Promise.all(nodes.map((node) => node.send(...command)))).every((answer) =>
        text.test(answer),
      ),
    );

  beforeAll(async () => {
    nodes = await Promise.all([1, 2, 3].map(() => startRedis({ cluster: true })));
    [seed, owner, replica] = nodes;
    const slot = Number(await seed.send('cluster', 'keyslot', 'bareflow'));
    await seed.send('cluster', 'addslotsrange', 0, slot - 1);
    await owner.send('cluster', 'addslotsrange', slot, 16_383);
    await owner.send('config', 'set', 'repl-diskless-sync-delay', 0);
    for (const [from, to] of [
      [seed, owner],
      [seed, replica],
      [replica, owner],
    ]) {
      await from.send('cluster', 'meet', '127.0.0.1', to.port, to.busPort);
    }
    await everyNodeSays(/cluster_state:ok/, 'cluster', 'info');
    await replica.send('cluster', 'replicate', await owner.send('cluster', 'myid'));
    await until(async () => (await replica.send('info')).includes('master_link_status:up'));
  });
  afterAll(() => Promise.all(nodes.map((node) => node.stop())));

  it('works through one endpoint with a hash tag, and names the remedy otherwise', async () => {
    await (await start({ redis: owner.url, queue: '{bareflow}' })).deliver('a');
    const untagged = await start({ redis: owner.url });
    const misdirected = await start({ redis: seed.url, queue: '{bareflow}' });
    for (const worker of [untagged, misdirected]) {
      expect(await worker.firstError()).toMatch(/ioredis Cluster .* queue: '\{bareflow\}'/);
    }
  });

  it('works with a Cluster, follows a failover, and leaves no connection', async () => {
    const cluster = clusterAt(seed);
    const worker = await start({ redis: cluster });
    await worker.deliver('before');
    expect(worker.errors).toEqual([]);
    await replica.send('cluster', 'failover', 'takeover');
    await until(async () => (await owner.send('role')).startsWith('slave'));
    await worker.deliver('after');
    await worker.dispatcher.close();
    expect(cluster.status).toBe('wait');
    // The one client is redis-cli itself.
    await everyNodeSays(/^[^\n]+$/, 'client', 'list', 'type', 'normal');
  });

  it('reports a Cluster that cannot be reached, and goes on once it can', async () => {
    const gone = await startRedis();
    await gone.stop();
    const endpoint = await startEndpoint(gone);
    const worker = await start({ redis: clusterAt(endpoint), queue: 'late' });
    expect(await worker.firstError()).toContain('The BullMQ queue "{late}" failed');
    endpoint.target = seed;
    await worker.deliver('a');
  });

  it('reports a node that announces no address, and stops trying when closed', async () => {
    const alone = await startRedis({ cluster: true });
    cleanUps.push(alone.stop);
    await alone.send('cluster', 'addslotsrange', 0, 16_383);
    const worker = await start({ redis: clusterAt(alone) });
    expect(await worker.firstError()).toContain('cluster-announce-ip');
    await worker.dispatcher.close();
    const connections = async () =>
      Number(/total_connections_received:(\d+)/.exec(await alone.send('info'))[1]);
    await sleep(100);
    const before = await connections();
    // Longer than the pause between two attempts. The one new connection is that of redis-cli.
    await sleep(700);
    expect(await connections()).toBe(before + 1);
  });

  it.each([{ keyPrefix: 'a' }, { redisOptions: { keyPrefix: 'a' } }])('refuses %j', (options) => {
    expect(() => bullmqDispatcher({ redis: clusterAt(seed, options) })).toThrow('keyPrefix');
  });
});

describeWith(['postgres', 'pgbouncer'], 'BullMQ behind PgBouncer', () => {
  it('names the remedy', async () => {
    const server = await sharedPostgres();
    const pooler = await startPgbouncer(server.url);
    cleanUps.push(server.close, pooler.stop);
    const worker = await start({ postgres: pooler.url });
    expect(await worker.firstError()).toContain('the address of PostgreSQL itself');
  });
});
