// The long crash test: npm run chaos [-- --seed N --runs N --only redis|postgres|sqlite --part orders|tenants]
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { compile } from './compile.js';

const RECOVERY_MILLIS = 15_000;
/** More than one page of a journal. */
const LONG_LINES = 1200;
const TITLES = {
  redis: 'Three workers on PostgreSQL and Redis',
  postgres: 'Three workers on PostgreSQL alone',
  sqlite: 'One worker on SQLite',
};
const TENANT_TITLES = {
  redis: 'Tenants on PostgreSQL and BullMQ',
  postgres: 'Tenants on PostgreSQL without BullMQ',
  sqlite: 'Tenants on SQLite',
};
const PARTS = ['orders', 'tenants'];
const MAX_REFUSED_SHARE = 0.01;
const print = (text) => process.stdout.write(`${text}\n`);

function readArguments() {
  const text = { type: 'string' };
  const { values } = parseArgs({ options: { seed: text, runs: text, only: text, part: text } });
  const { seed = '1', runs = '1000', only, part } = values;
  const refuse = (name, accepted) => {
    throw new Error(`--${name} must be ${accepted}, but is ${JSON.stringify(values[name])}`);
  };
  if (!/^\d+$/.test(seed)) refuse('seed', 'a whole number');
  if (!/^\d+$/.test(runs) || Number(runs) < 50) refuse('runs', 'a whole number from 50');
  if (only !== undefined && !Object.hasOwn(TITLES, only)) {
    refuse('only', 'redis, postgres or sqlite');
  }
  if (part !== undefined && !PARTS.includes(part)) refuse('part', PARTS.join(' or '));
  const names = only ? [only] : Object.keys(TITLES);
  return { seed: Number(seed), runs: Number(runs), names, parts: part ? [part] : PARTS };
}

async function main({ seed, runs, names, parts }) {
  const build = await compile();
  let site;
  process.on('exit', () => {
    // A frozen worker would not notice that this process has gone.
    void site?.close();
    rmSync(build, { recursive: true, force: true, maxRetries: 3 });
  });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

  const load = (name) => import(pathToFileURL(join(build, `test/chaos/${name}.js`)).href);
  const { Site } = await load('processes');
  const { crashFleet, crashSqlite } = await load('scenario');
  const { findBreaches } = await load('checks');
  const { report, reportTenants } = await load('report');
  const { crashTenantsOn } = await load('tenant-scenario');
  const { findTenantBreaches } = await load('tenant-checks');
  for (const name of parts.includes('orders') ? names : []) {
    print(
      `\n${TITLES[name]}: ${runs} short runs and some long ones, default settings, seed ${seed}`,
    );
    site = new Site(build);
    const size = { seed, runs, longLines: LONG_LINES };
    const evidence = await (name === 'sqlite'
      ? crashSqlite(site, size)
      : crashFleet(site, size, name));
    const breaches = findBreaches(evidence, RECOVERY_MILLIS);
    print(report(evidence, breaches));
    if (breaches.length > 0) process.exitCode = 1;
  }
  for (const name of parts.includes('tenants') ? names : []) {
    print(`\n${TENANT_TITLES[name]}: three workers, default settings, seed ${seed}`);
    site = new Site(build);
    const [imports, requests] = [Math.ceil(runs * 0.3), Math.ceil(runs * 0.6)];
    const evidence = await crashTenantsOn(name, site, { seed, imports, requests, transfers: runs });
    const breaches = findTenantBreaches(evidence, MAX_REFUSED_SHARE);
    print(reportTenants(evidence, breaches));
    if (breaches.length > 0) process.exitCode = 1;
  }
}

try {
  await main(readArguments());
} catch (error) {
  process.stderr.write(`The crash test could not be carried out: ${error.message}\n`);
  process.exit(1);
}
