import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export const REQUESTS_PER_SECOND = 10;

/** Serves at most 10 requests in any second, and refuses the rest. */
export async function startLimitedServer() {
  const started = performance.now();
  const requests: { at: number; served: boolean }[] = [];
  const server = createServer((_request, response) => {
    const at = performance.now() - started;
    const recent = requests.filter((each) => each.served && each.at > at - 1000);
    const served = recent.length < REQUESTS_PER_SECOND;
    requests.push({ at, served });
    response.writeHead(served ? 200 : 429).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    elapsed: () => performance.now() - started,
    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
