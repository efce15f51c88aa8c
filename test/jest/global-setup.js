// Holds what the specs of one run share. Specs run in other processes, so they ask over HTTP (see
// test/support/shared.ts). Each resource is made when first asked for, so a spec pays only for its own.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect, promisify } from 'node:util';
import { ROOT } from '../../scripts/fingerprint.js';

const remove = (folder) => rmSync(folder, { recursive: true, force: true });

/** Each gives the text that specs get, and adds what must happen after the run to `cleanUps`. */
const RESOURCES = {
  async postgres(cleanUps) {
    // This file runs outside jest's sandbox, where TypeScript cannot be imported.
    const { transpileToTemp } = await import('../../scripts/transpile.js');
    const folder = transpileToTemp(['test/support/servers.ts']);
    cleanUps.push(() => remove(folder));
    const { startPostgres } = await import(pathToFileURL(join(folder, 'test/support/servers.js')));
    // It is never restarted, so nothing depends on what reaches the disk.
    const server = await startPostgres({ fsync: false });
    cleanUps.push(server.stop);
    return server.url;
  },

  async chaosBuild(cleanUps) {
    const { compile } = await import('../chaos/compile.js');
    const folder = await compile();
    cleanUps.push(() => remove(folder));
    return folder;
  },

  async consoleBuild() {
    await promisify(execFile)(process.execPath, [join(ROOT, 'scripts/build-console.js')]);
    return '';
  },
};

export default async function globalSetup() {
  const made = {};
  const cleanUps = [];
  const server = createServer((request, response) => {
    const name = request.url.slice(1);
    response.setHeader('connection', 'close');
    if (!Object.hasOwn(RESOURCES, name)) {
      response.writeHead(404).end(`The resources are ${Object.keys(RESOURCES).join(', ')}`);
      return;
    }
    (made[name] ??= RESOURCES[name](cleanUps)).then(
      (text) => response.end(text),
      (error) => response.writeHead(500).end(inspect(error)),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  process.env.BAREFLOW_TEST_RESOURCES = `http://127.0.0.1:${server.address().port}`;

  globalThis.releaseSharedResources = async () => {
    server.close();
    await Promise.allSettled(Object.values(made));
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  };
}
