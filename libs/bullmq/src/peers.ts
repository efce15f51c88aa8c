import { OptionalPeer } from '../../runtime/src/internal.js';

const NEEDED_BY = 'bullmqDispatcher()';

export async function loadBullmq(): Promise<typeof import('bullmq')> {
  const peer = new OptionalPeer('bullmq', NEEDED_BY);
  try {
    return peer.accept(await import('bullmq'));
  } catch (error) {
    throw peer.explain(error);
  }
}

export async function loadIoredis(): Promise<Pick<typeof import('ioredis'), 'Cluster'>> {
  const peer = new OptionalPeer('ioredis', NEEDED_BY);
  try {
    return peer.accept(await import('ioredis'));
  } catch (error) {
    throw peer.explain(error);
  }
}

export async function loadPg(): Promise<Pick<typeof import('pg'), 'Client'>> {
  const peer = new OptionalPeer('pg', NEEDED_BY);
  try {
    return peer.accept(await import('pg'));
  } catch (error) {
    throw peer.explain(error);
  }
}
