import { AsyncLocalStorage } from 'node:async_hooks';
import { performance } from 'node:perf_hooks';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ReusingTimerPool } from './timer-pool.js';

let pool, fired;
const start = (name, millis) => pool.start(millis, () => fired.push([name, Date.now()]));

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
  jest.spyOn(performance, 'now').mockImplementation(() => globalThis.performance.now());
  [pool, fired] = [new ReusingTimerPool(), []];
});
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

test('a timer counts from its own start, not from that of the one it reuses', () => {
  const cancel = start('first', 100);
  jest.advanceTimersByTime(60);
  cancel();
  start('second', 100);
  expect(jest.getTimerCount()).toBe(1);
  jest.advanceTimersByTime(1000);
  expect(fired).toEqual([['second', 160]]);
});

test('timers that overlap, differ in length or follow an idle spell each fire on time', () => {
  start('cancelled', 100)();
  jest.advanceTimersByTime(500);
  start('a', 100);
  jest.advanceTimersByTime(10);
  start('b', 100);
  jest.advanceTimersByTime(490);
  start('cancelled', 100)();
  start('c', 300);
  jest.advanceTimersByTime(1000);
  expect(fired).toEqual([
    ['a', 600],
    ['b', 610],
    ['c', 1300],
  ]);
});

test('a shorter timer does not wait for the longer one before it', () => {
  start('cancelled', 500)();
  start('short', 100);
  jest.advanceTimersByTime(1000);
  expect(fired).toEqual([['short', 100]]);
});

test.each([-3_600_000, 3_600_000])(
  "a change of %d ms in the system's time moves no timer",
  (by) => {
    start('cancelled', 100)();
    jest.advanceTimersByTime(60);
    start('second', 100);
    jest.setSystemTime(60 + by);
    jest.advanceTimersByTime(1000);
    expect(fired).toEqual([['second', 160 + by]]);
  },
);

test('after a blocked event loop, an answer that was due before the timeout still wins', () => {
  start('cancelled', 100)();
  jest.advanceTimersByTime(60);
  setTimeout(start('second', 100), 60);
  jest.advanceTimersByTime(39);
  performance.now.mockReturnValue(500);
  // A blocked loop runs all overdue timers before any that they set.
  const set = jest.spyOn(globalThis, 'setTimeout').mockImplementationOnce(() => undefined);
  jest.advanceTimersByTime(1000);
  expect(set).toHaveBeenCalledWith(expect.any(Function), 1);
  expect(fired).toEqual([]);
});

test("when Node's timer is early, the callback waits a millisecond more", () => {
  start('first', 100);
  performance.now.mockReturnValue(99.5);
  jest.advanceTimersByTime(1000);
  expect(fired).toEqual([['first', 101]]);
});

test('a callback runs in the async context of its own start', () => {
  const tenant = new AsyncLocalStorage();
  tenant.run('first', () => start('cancelled', 100)());
  tenant.run('second', () => pool.start(100, () => fired.push(tenant.getStore())));
  jest.advanceTimersByTime(100);
  expect(fired).toEqual(['second']);
});

test('cancelling a timer again leaves the next one alone', () => {
  const cancel = start('first', 100);
  cancel();
  start('second', 100);
  cancel();
  jest.advanceTimersByTime(100);
  expect(fired).toEqual([['second', 100]]);
});

test('no timer is left once the pool is closed and its timers are cancelled', () => {
  start('before', 100)();
  pool.close();
  expect(jest.getTimerCount()).toBe(0);

  pool = new ReusingTimerPool();
  const cancel = start('across', 100);
  pool.close();
  cancel();
  start('after', 100)();
  expect(jest.getTimerCount()).toBe(0);
});
