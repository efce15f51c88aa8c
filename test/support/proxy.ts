import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Stands between a client and a test's own server on 127.0.0.1. Before an answer is passed on,
 * `shouldCut` gets what the client has sent since the last one, and may have the connection cut.
 * `shouldCutEarly` is asked as soon as bytes have been passed to the server, which still gets them.
 */
export async function startProxy(
  serverUrl,
  shouldCut = (_request: Buffer) => false,
  shouldCutEarly = (_sent: Buffer) => false,
) {
  const clients = new Set();
  let hung = false;
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(serverUrl).port), '127.0.0.1');
    let request = [];
    clients.add(client.setNoDelay());
    client.on('data', (data) => {
      if (hung) return;
      request.push(data);
      upstream.write(data);
      if (!shouldCutEarly(data)) return;
      request = [];
      client.destroy();
    });
    upstream.setNoDelay().on('data', (data) => {
      if (request.length > 0 && shouldCut(Buffer.concat(request))) client.destroy();
      else if (!hung) client.write(data);
      request = [];
    });
    client
      .on('error', () => {})
      .on('close', () => (clients.delete(client), upstream.destroySoon()));
    upstream.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: Object.assign(new URL(serverUrl), { port: server.address().port }).href,
    /** Passes no more bytes, and closes nothing. */
    hang: () => void (hung = true),
    async allClosed() {
      while (clients.size > 0) await sleep(5);
    },
    async stop() {
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}
