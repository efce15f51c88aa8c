// npm run bench [-- CASE… OPTION…]: see docs/performance.md.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT } from './fingerprint.js';
import { transpile } from './transpile.js';

const SOURCE = 'apps/bench/src';
const PEERS = join(ROOT, 'apps/bench/peers');
// Inside the package, so that Node resolves `bareflow` through `exports` to the build.
const OUTPUT = join(ROOT, 'apps/bench/dist');

function npm(cwd, ...words) {
  // Standard output is kept for the table.
  const { status } = spawnSync('npm', words, { cwd, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`npm ${words.join(' ')} failed in ${cwd}`);
}

function peersAreInstalled() {
  const manifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return Object.entries(manifest(PEERS).dependencies).every(([name, version]) => {
    const folder = join(PEERS, 'node_modules', name);
    return existsSync(folder) && manifest(folder).version === version;
  });
}

try {
  transpile([SOURCE, 'test/support/servers.ts'], OUTPUT);
  const load = (name) => import(pathToFileURL(join(OUTPUT, SOURCE, name)).href);
  const { readOptions } = await load('options.js');
  const options = readOptions(process.argv.slice(2));
  if (options.build) npm(ROOT, 'run', '--silent', 'build');
  else if (!existsSync(join(ROOT, 'dist/esm/src/index.js'))) {
    throw new Error('--no-build needs a build in dist. Leave it out, or run npm run build');
  }
  if (!options.oursOnly && !peersAreInstalled()) npm(PEERS, 'ci', '--no-audit', '--no-fund');

  // An ordinary exit lets the benchmark end its processes and remove its files.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
  const { benchmark } = await load('main.js');
  if (!(await benchmark(options))) process.exitCode = 1;
} catch (error) {
  console.error(`The benchmark could not be carried out: ${error.message}`);
  process.exit(1);
}
