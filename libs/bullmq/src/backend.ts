import { Socket } from 'node:net';
import type { BackendFactory, IQueueBackend } from 'bullmq';
import type { Settings } from './options.js';
import { loadBullmq, loadPg } from './peers.js';
import { redisConnections } from './redis.js';

/** What differs between BullMQ on PostgreSQL and on Redis. */
export interface Backend {
  readonly bullmq: typeof import('bullmq');
  readonly queueName: string;
  readonly factory: BackendFactory<IQueueBackend, object>;
  readonly producerConnection: object;
  readonly workerConnection: object;
  /** Destroys the sockets that an unresponsive server would keep open. */
  destroy(): void;
}

export type Connections = Omit<Backend, 'bullmq' | 'queueName' | 'factory'>;

async function postgresConnections(url: string): Promise<Connections> {
  const pg = await loadPg();
  const sockets = new Set<Socket>();
  // In the URL, `options` would replace the search path that BullMQ sets.
  const [address, query] = url.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  const ownOptions = parameters.get('options') ?? '';
  parameters.delete('options');

  const shared = {
    connectionString: `${address}?${parameters.toString()}`,
    // A job that a crash loses is offered again, so none is worth waiting for the disk.
    options: `${ownOptions} -c synchronous_commit=off`,
    connectionTimeoutMillis: 5000,
    query_timeout: 15_000,
    keepAlive: true,
    stream() {
      const socket = new Socket();
      sockets.add(socket);
      return socket.once('close', () => sockets.delete(socket));
    },
    Client: class extends pg.Client {
      constructor(config?: import('pg').ClientConfig) {
        super(config);
        // BullMQ migrates on a client with no listener. The running query gets the error too.
        this.on('error', () => {});
      }
    },
  };
  return {
    // BullMQ migrates in one transaction under an advisory lock, so replicas may start together.
    producerConnection: { ...shared, max: 1, migrate: true },
    workerConnection: { ...shared, max: 4 },
    destroy: () => sockets.forEach((socket) => socket.destroy()),
  };
}

export async function loadBackend(settings: Settings): Promise<Backend> {
  const bullmq = await loadBullmq();
  const [factory, connections] =
    'postgres' in settings
      ? [bullmq.createPostgresBackend, await postgresConnections(settings.postgres)]
      : [bullmq.createRedisBackend, await redisConnections(settings.redis)];
  return {
    bullmq,
    queueName: settings.queue,
    factory: factory as Backend['factory'],
    ...connections,
  };
}
