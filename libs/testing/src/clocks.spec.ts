import { getEventListeners } from 'node:events';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { systemClock } from '../../platform/src/internal.js';
import { ManualClock } from './manual-clock.js';

function manual() {
  const clock = new ManualClock(1000);
  return { clock, advance: (millis) => clock.advance(millis), pending: () => clock.pending };
}

function system() {
  jest.useFakeTimers({ now: 1000 });
  return {
    clock: systemClock,
    advance: (millis) => jest.advanceTimersByTimeAsync(millis),
    pending: () => jest.getTimerCount(),
  };
}

afterEach(() => void jest.useRealTimers());

describe.each([
  ['ManualClock', manual],
  ['systemClock', system],
])('%s as a Clock', (_, create) => {
  it.each([1, 500, 2 ** 31, 2 ** 33 + 7])('sleeps %d ms and no less', async (millis) => {
    const { clock, advance, pending } = create();
    const { signal } = new AbortController();
    let wokeAt;
    void clock.sleep(millis, signal).then(() => (wokeAt = clock.now()));
    await advance(millis - 1);
    expect(wokeAt).toBeUndefined();
    await advance(1);
    expect(wokeAt).toBe(1000 + millis);
    expect([pending(), getEventListeners(signal, 'abort').length]).toEqual([0, 0]);
  });

  it.each([0, -5, Number.NaN])('does not hold up a sleep of %d', async (millis) => {
    const { clock, advance } = create();
    const woke = jest.fn();
    void clock.sleep(millis).then(woke);
    await advance(1);
    expect(woke).toHaveBeenCalled();
  });

  it('ends waits as they fall due, those begun on the way included', async () => {
    const { clock, advance } = create();
    const times = [];
    const wait = (millis) => clock.sleep(millis).then(() => times.push(clock.now()));
    void wait(30);
    void wait(10).then(() => wait(10));
    await advance(100);
    expect([...times, clock.now()]).toEqual([1010, 1020, 1030, 1100]);
  });

  it('rejects with the reason of an abort, during or before, and leaves nothing', async () => {
    const { clock, pending } = create();
    const controller = new AbortController();
    const sleeping = clock.sleep(Infinity, controller.signal);
    expect(pending()).toBe(1);
    controller.abort('why');
    await expect(sleeping).rejects.toBe('why');
    await expect(clock.sleep(0, controller.signal)).rejects.toBe('why');
    expect([pending(), getEventListeners(controller.signal, 'abort').length]).toEqual([0, 0]);
  });
});

it('ManualClock refuses a time that is none', async () => {
  expect(new ManualClock(new Date(7)).now()).toBe(7);
  expect(() => new ManualClock('2030-01-01')).toThrow('a valid Date, not the text "2030-01-01"');
  await expect(new ManualClock().advance(-1)).rejects.toThrow('0 or more, not the number -1');
});
