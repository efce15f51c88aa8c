import type { Cluster, RedisOptions as IoredisOptions } from 'ioredis';
import type { Connections } from './backend.js';
import { isCluster, type RedisOptions } from './options.js';
import { loadIoredis } from './peers.js';
import { RETRY_MILLIS } from './timers.js';

/** What a demoted primary answers to a write, and to a client that was waiting for a job. */
const DEMOTED = /READONLY|^UNBLOCKED force unblock/;

function serverConnections(options: IoredisOptions): Connections {
  const shared = {
    ...options,
    retryStrategy: () => RETRY_MILLIS,
    // A demoted primary keeps its connections, while its address leads to the new primary.
    reconnectOnError: (error: Error) =>
      options.reconnectOnError?.(error) || DEMOTED.test(error.message),
    // Without it, BullMQ's worker would retry in a loop that never yields.
    enableOfflineQueue: true,
    disconnectTimeout: 200,
  };
  return {
    producerConnection: { ...shared, maxRetriesPerRequest: 1 },
    workerConnection: { ...shared, maxRetriesPerRequest: null },
    destroy() {},
  };
}

/** ioredis emits no error when a node answers but the cluster is of no use, and retries for ever. */
function reportAndRetry(this: Cluster, attempt: number): number {
  if (attempt > 2) {
    const message =
      'the cluster is not ready. See that CLUSTER INFO says ok, and that CLUSTER SLOTS gives addresses (cluster-announce-ip)';
    this.emit('error', new Error(message));
  }
  return RETRY_MILLIS;
}

/** The app's client only lends its nodes and options, and is neither used nor closed. */
function clusterConnections(cluster: Cluster): Connections {
  const copy = (maxRetriesPerRequest: number | null) =>
    cluster
      .duplicate([], {
        lazyConnect: true,
        enableOfflineQueue: true,
        scaleReads: 'master',
        clusterRetryStrategy: reportAndRetry,
        redisOptions: {
          ...cluster.options.redisOptions,
          maxRetriesPerRequest,
          disconnectTimeout: 200,
        },
      })
      // BullMQ reports errors while it uses a client. Between its attempts, ioredis would print them.
      .on('error', () => {});
  const [producerConnection, workerConnection] = [copy(1), copy(null)];
  return {
    producerConnection,
    workerConnection,
    destroy: () => [producerConnection, workerConnection].forEach((client) => client.disconnect()),
  };
}

export async function redisConnections(redis: RedisOptions): Promise<Connections> {
  await loadIoredis();
  return isCluster(redis) ? clusterConnections(redis as Cluster) : serverConnections(redis);
}
