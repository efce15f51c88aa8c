import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { bullmqDispatcher } from '../../libs/bullmq/src/index.js';
import { startPostgres, startRedis } from '../support/servers.js';
import { describeWith } from '../support/stores.js';

const opened = [];
const closeAll = () => Promise.all(opened.splice(0).map((dispatcher) => dispatcher.close()));
afterEach(closeAll);

/** One due run in each of these lanes. */
const runs = (...lanes) => new Map(lanes.map((lane) => [lane, 1]));
const numbered = (count) => Array.from({ length: count }, (_, index) => `run-${index}`);
const create = (options) => bullmqDispatcher(options).createDispatcher();
/** Long enough for a delivery that should not happen to show. */
const quiet = () => sleep(200);

async function until(condition, meanwhile = () => {}) {
  for (let tries = 0; !condition(); tries++) {
    if (tries === 2000) throw new Error(`Never came true: ${condition}`);
    meanwhile();
    await sleep(10);
  }
}

/** Opens a dispatcher. With `hold`, each offer that it is given stays in hand until `release`. */
async function start(dispatcher, { hold = false, consume = true } = {}) {
  const seen = [];
  const errors = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  opened.push(dispatcher);
  await dispatcher.open((error) => errors.push(error));
  const work = async (due) => {
    for (const [lane, count] of due) seen.push(...Array(count).fill(lane));
    if (hold) await released;
  };
  if (consume) dispatcher.consume(work);
  return { dispatcher, seen, errors, release };
}

/** `newQueue` gives a function that makes dispatchers for one empty queue. */
function contract(newQueue) {
  const startOne = (options) => start(newQueue()(), options);

  it('delivers offers in order, and never inside offer', async () => {
    const { dispatcher, seen, errors } = await startOne();
    dispatcher.offer(runs(...numbered(20)));
    expect(seen).toEqual([]);
    await until(() => seen.length === 20);
    expect(seen).toEqual(numbered(20));
    expect(errors).toEqual([]);
  });

  it('takes any text as a lane', async () => {
    const ids = ['123', '0', 'a:b', 'nul\0', '\ud800', '\ud801', `"';--`, 'é'.repeat(5000)];
    const { dispatcher, seen } = await startOne();
    dispatcher.offer(runs(...ids));
    await until(() => seen.length === ids.length);
    expect(seen).toEqual(ids);
  });

  it('hands out one offer at a time, and adds up those that come together', async () => {
    const { dispatcher, seen, release } = await startOne({ hold: true });
    dispatcher.offer(runs('a'));
    await until(() => seen.length === 1);
    dispatcher.offer(runs('a', 'b'));
    dispatcher.offer(runs('a'));
    await quiet();
    expect(seen).toEqual(['a']);
    release();
    await until(() => seen.length === 4);
    expect(seen).toEqual(['a', 'a', 'a', 'b']);
  });

  it('delivers a lane again if it is still offered', async () => {
    const { dispatcher, seen } = await startOne();
    await until(
      () => seen.length >= 3,
      () => dispatcher.offer(runs('a')),
    );
    expect(new Set(seen)).toEqual(new Set(['a']));
  });

  it.each(['pause', 'close'])('hands out nothing after %s, with a run in hand', async (stop) => {
    const { dispatcher, seen, release } = await startOne({ hold: true });
    dispatcher.offer(runs('a'));
    await until(() => seen.length === 1);
    await dispatcher[stop]();
    dispatcher.offer(runs('b'));
    release();
    await quiet();
    expect(seen).toEqual(['a']);
  });
}

for (const [broker, startServer] of [
  ['postgres', startPostgres],
  ['redis', startRedis],
] as const) {
  describeWith(broker, `BullMQ on ${broker}`, () => {
    let server;
    let queues = 0;
    beforeAll(async () => {
      server = await startServer();
    });
    afterAll(() => server?.stop());

    function newQueue(url = server.url) {
      const queue = `queue-${++queues}`;
      return () => create({ [broker]: url, queue });
    }

    async function expectDelivery({ dispatcher, seen }, id) {
      await until(
        () => seen.includes(id),
        () => dispatcher.offer(runs(id)),
      );
      expect(seen.at(-1)).toBe(id);
    }

    contract(newQueue);

    it('starts replicas together, and gives each offer to one of them', async () => {
      const make = newQueue(await server.createDatabase?.());
      const apis = await Promise.all([1, 2].map(() => start(make(), { consume: false })));
      const workers = await Promise.all([1, 2, 3].map(() => start(make(), { hold: true })));
      const ids = [];
      await until(
        () => workers.every(({ seen }) => seen.length > 0),
        () => apis[ids.push(`run-${ids.length}`) % 2].dispatcher.offer(runs(ids.at(-1))),
      );
      await Promise.all(apis.map(({ dispatcher }) => dispatcher.close()));
      for (const { release } of workers) release();
      const all = () => workers.flatMap(({ seen }) => seen);
      await until(() => all().length >= ids.length);
      expect(all().toSorted()).toEqual(ids.toSorted());
      expect([...apis, ...workers].flatMap(({ errors }) => errors)).toEqual([]);
    });

    it('passes on what a paused worker offers just before it closes', async () => {
      const make = newQueue();
      const leaving = await start(make());
      await expectDelivery(leaving, 'first');
      await quiet();
      await leaving.dispatcher.pause();
      leaving.dispatcher.offer(runs('handed back'));
      await leaving.dispatcher.close();
      const { seen } = await start(make());
      await until(() => seen.includes('handed back'));
      expect(leaving.seen).not.toContain('handed back');
    });

    it('gives the job of a worker that is gone to another', async () => {
      const make = newQueue();
      const gone = await start(make(), { hold: true });
      gone.dispatcher.offer(runs('a'));
      await until(() => gone.seen.length > 0);
      await gone.dispatcher.close();
      const { seen } = await start(make());
      await until(() => seen.length > 0);
      expect(seen).toEqual(['a']);
    });

    it('reports an outage, and goes on after it, also if it started during it', async () => {
      const before = await start(newQueue()());
      await expectDelivery(before, 'first');
      let during;
      await server.restart(async () => {
        during = await start(newQueue()());
        before.dispatcher.offer(runs('lost'));
        await until(() => before.errors.length > 0 && during.errors.length > 0);
        expect(during.errors[0]).toMatchObject({
          code: 'DISPATCHER_UNAVAILABLE',
          message: expect.stringContaining('ECONNREFUSED'),
        });
      });
      await Promise.all([expectDelivery(before, 'second'), expectDelivery(during, 'second')]);
    });

    it('closes while the server is down', async () => {
      const worker = await start(newQueue()());
      await expectDelivery(worker, 'first');
      await server.restart(async () => {
        worker.dispatcher.offer(runs(...numbered(20_000)));
        await expect(worker.dispatcher.close()).resolves.toBeUndefined();
      });
    });

    it('leaves no connection to a server that never answers', async () => {
      const sockets = new Set();
      const silent = createServer((socket) => {
        sockets.add(socket);
        socket
          .on('error', () => {})
          .on('close', () => sockets.delete(socket))
          .resume();
      });
      await once(silent.listen(0, '127.0.0.1'), 'listening');
      const { dispatcher } = await start(
        newQueue(`${broker}://127.0.0.1:${silent.address().port}`)(),
      );
      await until(() => sockets.size >= 2);
      await dispatcher.close();
      await quiet();
      silent.close();
      expect(sockets.size).toBe(0);
    });

    it('reports a refused login without the password', async () => {
      const url = Object.assign(new URL(server.url), { username: 'nobody', password: 'hunter2' });
      const { errors } = await start(newQueue(url.href)());
      await until(() => errors.length > 0);
      expect(errors[0].message).toMatch(/WRONGPASS|"nobody" does not exist/);
      expect(inspect(errors, { depth: null })).not.toContain('hunter2');
    });

    if (broker === 'postgres') {
      it('takes a connection string that has its own options', async () => {
        const url = `${server.url}?options=${encodeURIComponent('-c search_path=public')}`;
        await expectDelivery(await start(newQueue(url)()), 'a');
      });
    } else {
      it('takes ioredis options, and goes on after FLUSHALL with a run in hand', async () => {
        const redis = { host: '127.0.0.1', port: Number(new URL(server.url).port) };
        const worker = await start(create({ redis }), { hold: true });
        await expectDelivery(worker, 'first');
        worker.dispatcher.offer(runs('flushed'));
        await quiet();
        await server.flush();
        worker.release();
        await expectDelivery(worker, 'flushed');
      });
    }
  });
}
