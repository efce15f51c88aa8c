import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { checkout, reuseBuild, sh, snapshotCheckout, writeFiles } from './workspace.js';

const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
const root = mkdtempSync(join(tmpdir(), 'bareflow-peers-'));
const clone = join(root, 'bareflow');
/** Has the bundlers, and none of the optional peers. */
const app = join(root, 'app');

/** Has optional peers for purposes of its own, in versions that are not the newest. */
const oldApp = join(root, 'old');

const appWith = (dependencies) => ({
  'package.json': {
    private: true,
    dependencies: {
      '@nestjs/common': '^11',
      '@nestjs/core': '^11',
      bareflow: `file:${clone}/bareflow-${manifest.version}.tgz`,
      ...dependencies,
    },
  },
});

/** Loads every entry point, runs a flow, and tries each feature that needs a peer. */
const program = (load) => `
  ${load('reflect', 'reflect-metadata')}
  ${load('nest', '@nestjs/core')}
  ${Object.keys(manifest.exports)
    .filter((subpath) => !subpath.endsWith('.json'))
    .map((subpath) => load(subpath.slice(2) || 'main', `bareflow${subpath.slice(1)}`))
    .join('\n')}
  const flow = {
    name: 'price',
    inputSchema: { properties: { total: { multipleOf: 0.01 } } },
    steps: [{ name: 'wait', sleep: { millis: 0 } }],
    output: { total: '\${total}' },
  };
  const boot = (...others) => nest.NestFactory.createApplicationContext(
    { module: class App {}, imports: [main.BareFlowModule.forRoot({ flows: [flow] }), ...others] },
    { logger: false, abortOnError: false },
  );
  const features = {
    ai: () => ai.modelMetric('provider/model').score({}, {}),
    bullmq: () => bullmq.bullmqDispatcher({ redis: {} }).createDispatcher().open(() => {}),
    libsql: () => sqlite.sqliteStore({ file: ':memory:' }).migrate(),
    pg: () => postgres.postgresStore({ connectionString: 'postgres:///?host=${root}' }).migrate(),
    '@opentelemetry/api': () => boot(otel.FlowTelemetryModule.forRoot()),
  };
  (async () => {
    const context = await boot();
    const { output } = await context.get(main.FlowExecutor).execute('price', { total: 19.99 });
    await context.close();
    const seen = { ...output };
    for (const [name, use] of Object.entries(features))
      seen[name] = await use().then(() => 'works', (error) => error.message);
    console.log(JSON.stringify(seen));
  })();`;

const EXCLUDING = `
  require('reflect-metadata');
  const { NestFactory } = require('@nestjs/core');
  const { BareFlowModule, FlowExecutor } = require('bareflow');
  class User { id = 1; hash = 'not-for-clients'; }
  require('class-transformer').Exclude()(User.prototype, 'hash');
  const flows = [{ name: 'f', steps: [{ name: 'wait', sleep: { millis: 0 } }] }];
  NestFactory.createApplicationContext(BareFlowModule.forRoot({ flows }), { logger: ['warn'] })
    .then((context) => context.get(FlowExecutor).execute('f', new User()))
    .then((result) => console.log(JSON.stringify(result.toJSON().context)));`;

/** Nest 11's own optional packages, which any bundle of it has to leave out. */
const NEST_OPTIONAL = [
  '@nestjs/microservices',
  '@nestjs/microservices/microservices-module',
  '@nestjs/platform-express',
  '@nestjs/websockets/socket-module',
  'class-transformer',
  'class-validator',
];

beforeAll(async () => {
  await snapshotCheckout(clone);
  reuseBuild(clone);
  await sh('npm pack', clone);
  writeFiles(app, {
    ...appWith({ esbuild: '^0.25', webpack: '^5' }),
    'main.mjs': program((name, from) => `import * as ${name} from '${from}';`),
    'main.cjs': program((name, from) => `const ${name} = require('${from}');`),
    'webpack.cjs': `
      require('webpack')({
        mode: 'none',
        target: 'node',
        entry: './main.cjs',
        externals: process.argv.slice(3),
        externalsType: 'commonjs',
        output: { path: process.argv[2], filename: 'main.js' },
      }, (error, stats) => {
        if (error || stats.hasErrors()) throw error ?? new Error(stats.toString('errors-only'));
      });`,
  });
  const oldPeers = { '@nestjs/bullmq': '^11', bullmq: '^5', ai: '^5', libsql: '^0.4' };
  writeFiles(oldApp, appWith({ ...oldPeers, 'class-transformer': '^0.5' }));
  await Promise.all([
    sh('npm install', app),
    sh('npm install --ignore-scripts --strict-peer-deps', oldApp),
  ]);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test.each([
  { ai: '^7', bullmq: '6.0.0' },
  { '@opentelemetry/api': '1.4.1', ioredis: '^4', pg: '^7', zod: '3.22.4' },
])('npm resolves the package in an app that has %j', async (dependencies) => {
  const folder = mkdtempSync(join(root, 'resolve-'));
  writeFiles(folder, appWith(dependencies));
  await sh('npm install --package-lock-only --strict-peer-deps', folder);
  const { packages } = JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8'));
  expect(packages['node_modules/bareflow'].version).toBe(manifest.version);
});

const externals = NEST_OPTIONAL.map((name) => `--external:${name}`).join(' ');
const esbuild = (entry) => (out) =>
  `node_modules/.bin/esbuild ${entry} --bundle --platform=node ${externals} --outfile=${out}/main.js`;

test.each([
  ['webpack', (out) => `node webpack.cjs ${out} ${NEST_OPTIONAL.join(' ')}`],
  ['esbuild from CommonJS', esbuild('main.cjs')],
  ['esbuild from ES modules', esbuild('main.mjs')],
])('a bundle of %s runs without the peers, and names one that it needs', async (_, bundle) => {
  const out = mkdtempSync(join(root, 'bundle-'));
  await sh(bundle(out), app);
  const { total, ...errors } = JSON.parse(await sh('node main.js', out));
  expect(total).toBe(19.99);
  expect(Object.keys(errors)).toHaveLength(5);
  for (const [name, message] of Object.entries(errors))
    expect(message).toContain(`Install it with: npm install ${name}`);
});

test('it installs beside old peers, and a feature refuses one that is too old', async () => {
  cpSync(join(app, 'main.cjs'), join(oldApp, 'main.cjs'));
  for (const flag of ['', '--no-experimental-require-module']) {
    expect(JSON.parse(await sh(`node ${flag} main.cjs`, oldApp))).toMatchObject({
      total: 19.99,
      ai: expect.stringMatching(/6\.0\.0 or later .* but 5\.\S+ is installed.*npm install ai@6/),
      bullmq: expect.stringMatching(/but 5\.\S+ is installed.*npm install bullmq@6/),
      libsql: 'works',
    });
  }
});

test.each([
  ['hides them if it holds class-transformer', [], /^{"id":1}$/m],
  ['warns if it holds only a part of that', ['class-transformer'], /@Exclude are not hidden/],
])('a webpack bundle with fields under @Exclude %s', async (_, external, expected) => {
  const folder = mkdtempSync(join(oldApp, 'exclude-'));
  writeFiles(folder, { 'main.cjs': EXCLUDING });
  // With Nest left out, there is little to bundle.
  const left = ['@nestjs/common', '@nestjs/core', 'rxjs', ...external].join(' ');
  await sh(`node ${app}/webpack.cjs ${folder}/out ${left}`, folder);
  expect(await sh('node out/main.js', folder)).toMatch(expected);
});
