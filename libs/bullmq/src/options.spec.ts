import { expect, it } from '@jest/globals';
import { bullmqDispatcher } from './index.js';

it.each([
  [undefined, 'the argument must be { postgres } or { redis }, but is undefined'],
  ['redis://:hunter2@host', 'the argument must be'],
  [{ postgres: undefined }, 'neither is set'],
  [{ postgres: 'postgres://host', redis: {} }, 'both are set'],
  [{ postgress: 'postgres://me:hunter2@host' }, 'Did you mean "postgres"?'],
  [{ postgres: 'mysql://me:hunter2@host' }, 'postgres must be a URL'],
  [{ postgres: 'postgres://me:hunter2#@host' }, 'percent-encoded'],
  [{ postgres: { password: 'hunter2' } }, 'but is a map with "password"'],
  [{ redis: '' }, 'but is empty'],
  [{ redis: 6379 }, 'but is the number 6379'],
  [{ redis: { keyPrefix: 'a', password: 'hunter2' } }, 'Use the option queue'],
  [{ redis: {}, queue: '{a' }, 'with or without braces'],
  [{ redis: {}, queue: '{}' }, 'with or without braces'],
  [{ redis: {}, queue: 'a:b' }, 'queue must be 1 to 63 letters'],
])('refuses %j', (options, message) => {
  expect(() => bullmqDispatcher(options)).toThrow(message);
  expect(() => bullmqDispatcher(options)).not.toThrow('hunter2');
});

it.each([
  [{ postgres: 'postgresql://me:secret@/shop?host=/run/postgresql' }, 'BullMQ on PostgreSQL'],
  [{ redis: 'rediss://:secret@host:6380/2', queue: 'shop.eu-1' }, 'BullMQ on Redis'],
])('accepts %j', (options, name) => {
  expect(JSON.stringify(bullmqDispatcher(options))).toBe(JSON.stringify({ name }));
});
