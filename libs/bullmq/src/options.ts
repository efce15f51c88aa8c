import { describeValue, isRecord } from '../../core/src/internal.js';
import { refuseUnknownOptions } from '../../platform/src/internal.js';

/** The options of an ioredis client. They are not imported, since ioredis may not be installed. */
export type RedisOptions = object;

type Broker =
  | {
      /** A connection string. It may name the store's database. */
      readonly postgres: string;
      readonly redis?: undefined;
    }
  | {
      /** A `redis://` or `rediss://` URL, the options of an ioredis client, or an ioredis `Cluster`. */
      readonly redis: string | RedisOptions;
      readonly postgres?: undefined;
    };

export type BullmqDispatcherOptions = Broker & {
  /** Each store needs a queue of its own. Default: `bareflow`. In braces, it is a Redis hash tag. */
  readonly queue?: string;
};

export type Settings = { readonly queue: string } & (
  { readonly postgres: string } | { readonly redis: RedisOptions }
);

const KEYS = ['postgres', 'redis', 'queue'];

/** Text is never quoted: it may hold a password. */
function found(value: unknown): string {
  if (typeof value !== 'string') return describeValue(value);
  return value === '' ? 'empty' : 'some other text';
}

function refuse(what: string, accepted: string, value: unknown): never {
  throw new TypeError(`bullmqDispatcher: ${what} must be ${accepted}, but is ${found(value)}`);
}

function isUrl(value: unknown, scheme: RegExp): value is string {
  // PostgreSQL leaves the host out for a Unix socket, which URL refuses after a user name.
  return (
    typeof value === 'string' && scheme.test(value) && URL.canParse(value.replace('@/', '@host/'))
  );
}

export function isCluster(redis: unknown): boolean {
  const client = redis as { isCluster?: unknown; duplicate?: unknown } | null | undefined;
  return client?.isCluster === true && typeof client.duplicate === 'function';
}

function refuseKeyPrefix(options: { keyPrefix?: unknown } | undefined): void {
  if (!options?.keyPrefix) return;
  throw new TypeError(
    'bullmqDispatcher: BullMQ cannot work with redis.keyPrefix. Use the option queue to keep apps apart.',
  );
}

function resolveRedis(redis: unknown): RedisOptions {
  if (isCluster(redis)) {
    const { options } = redis as { options: { keyPrefix?: unknown; redisOptions?: object } };
    refuseKeyPrefix(options);
    refuseKeyPrefix(options.redisOptions);
    return redis as RedisOptions;
  }
  if (isUrl(redis, /^rediss?:\/\/[^/]/)) return { url: redis };
  if (!isRecord(redis)) {
    refuse(
      'the option redis',
      'a URL such as redis://host:6379, with special characters percent-encoded, ioredis options or an ioredis Cluster',
      redis,
    );
  }
  refuseKeyPrefix(redis);
  return { ...redis };
}

export function resolveSettings(options: BullmqDispatcherOptions): Settings {
  const given: unknown = options;
  if (!isRecord(given)) refuse('the argument', '{ postgres } or { redis }', given);
  refuseUnknownOptions('bullmqDispatcher()', given, KEYS);
  const { postgres, redis, queue = 'bareflow' } = given;
  if (typeof queue !== 'string' || !/^([\w.-]{1,63}|\{[\w.-]{1,63}\})$/.test(queue)) {
    refuse(
      'the option queue',
      '1 to 63 letters, digits, "_", "." or "-", with or without braces around them',
      queue,
    );
  }
  if ((postgres === undefined) === (redis === undefined)) {
    const state = postgres === undefined ? 'neither is' : 'both are';
    throw new TypeError(
      `bullmqDispatcher: set one of the options postgres and redis, but ${state} set`,
    );
  }
  if (redis !== undefined) {
    // BullMQ's scripts touch several keys, which a hash tag keeps in one slot of a cluster.
    const needsTag = isCluster(redis) && !queue.startsWith('{');
    return { queue: needsTag ? `{${queue}}` : queue, redis: resolveRedis(redis) };
  }
  if (!isUrl(postgres, /^postgres(ql)?:\/\//)) {
    refuse(
      'the option postgres',
      'a URL such as postgres://user:password@host/database, with special characters percent-encoded',
      postgres,
    );
  }
  return { queue, postgres };
}
