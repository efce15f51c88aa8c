import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ReusingTimerPool } from './timer-pool.js';

let pool, fired;
const start = (name, millis) => pool.start(millis, () => fired.push([name, Date.now()]));

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
  [pool, fired] = [new ReusingTimerPool(), []];
});
afterEach(() => jest.useRealTimers());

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
