import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'bareflow-examples-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const APP = `
import { Module } from '@nestjs/common';
import { BareFlowModule, Operation, StepModule } from 'bareflow';

@StepModule('mail')
export class MailService {
  sent = [];
  @Operation()
  send({ text }) { this.sent.push(text); }
}

@StepModule('payments')
export class PaymentsService {
  @Operation()
  charge() { throw new Error('A test took real money'); }
}

@Module({ imports: [BareFlowModule.forRoot()], providers: [MailService, PaymentsService] })
export class AppModule {}
`;

const STANDALONE = `
vi.mock('libsql', () => { throw new Error('libsql is not installed'); });
vi.mock('@nestjs/common', () => { throw new Error('Nest is not installed'); });
vi.mock('@nestjs/core', () => { throw new Error('Nest is not installed'); });

test('loads without libsql or Nest', async () => {
  const { startDurableTest, stubOperations } = await import('bareflow/testing');
  const engine = { flows: ['flows'], invoker: stubOperations({}) };
  await expect(startDurableTest(engine)).rejects.toThrow(/libsql/);
});
`;

/** As under jest, the package's name means its source. */
function config() {
  const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const sources = Object.entries(exports)
    .filter(([, target]) => target.import)
    .map(([subpath, target]) => [
      `bareflow${subpath.slice(1)}`,
      join(ROOT, target.import.replace('./dist/esm', '').replace(/\.js$/, '.ts')),
    ])
    .reverse();
  return `export default ${JSON.stringify({
    cacheDir: join(folder, 'cache'),
    resolve: { alias: Object.fromEntries(sources) },
    test: {
      globals: true,
      testTimeout: 60_000,
      maxWorkers: 1,
      projects: [
        // Isolating each example would load Nest and the package again for each.
        { extends: true, test: { name: 'examples', include: ['[0-9]*.test.js'], isolate: false } },
        { extends: true, test: { name: 'standalone', include: ['standalone.test.js'] } },
      ],
    },
  })}`;
}

test('the examples of docs/testing.md pass under vitest', async () => {
  const write = (file, text) => writeFileSync(join(folder, file), text);
  const page = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8');
  let examples = 0;
  mkdirSync(join(folder, 'flows'));
  for (const [, language, code] of page.matchAll(/^```(\w+)\n(.*?)^```$/gms)) {
    write(language === 'yaml' ? `flows/${parse(code).name}.yml` : `${++examples}.test.js`, code);
  }
  write('app.ts', APP);
  write('standalone.test.js', STANDALONE);
  write('tsconfig.json', '{ "compilerOptions": { "experimentalDecorators": true } }');
  write('vitest.config.mjs', config());
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');

  const vitest = join(ROOT, 'node_modules/vitest/vitest.mjs');
  const options = ['run', '--reporter=default', '--reporter=json', '--outputFile=report.json'];
  await promisify(execFile)(process.execPath, [vitest, ...options], { cwd: folder });

  expect(examples).toBeGreaterThan(0);
  expect(JSON.parse(readFileSync(join(folder, 'report.json'), 'utf8'))).toMatchObject({
    numPassedTests: examples + 1,
    numFailedTests: 0,
  });
}, 120_000);
