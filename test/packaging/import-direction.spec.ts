import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { checkout, sh, writeFiles } from './workspace.js';

const REFUSED = [
  ['libs/core/src/a.ts', 'yaml'],
  ['libs/core/src/a.ts', 'node:crypto'],
  ['libs/core/src/a.ts', '@nestjs/common'],
  ['libs/core/src/deep/a.ts', '../../../runtime/src/index.js'],
  ['libs/runtime/src/a.ts', '@nestjs/common'],
  ['libs/runtime/src/a.ts', '../../testing/src/index.js'],
  ['libs/runtime/src/deep/a.ts', '../../../../src/index.js'],
  ['libs/testing/src/a.ts', '@nestjs/testing'],
  ['libs/testing/src/a.ts', '../../../src/index.js'],
  ['libs/testing/src/a.ts', 'bareflow/core'],
  ['src/a.ts', '../apps/shop/src/main.js'],
  ['src/a.ts', '@nestjs/core/injector/module.js'],
];

const ALLOWED = [
  ['libs/core/src/deep/a.ts', '../errors.js'],
  ['libs/core/src/a.spec.ts', '../../testing/src/index.js'],
  ['libs/runtime/src/a.ts', 'yaml'],
  ['libs/runtime/src/deep/a.ts', '../../../core/src/internal.js'],
  ['libs/testing/src/a.ts', '../../runtime/src/index.js'],
  ['src/a.ts', '../libs/runtime/src/index.js'],
  ['src/a.ts', '@nestjs/core'],
  ['apps/shop/src/a.ts', 'bareflow'],
];

const folder = mkdtempSync(join(tmpdir(), 'bareflow-imports-'));
beforeAll(() => cpSync(join(checkout, '.oxlintrc.json'), join(folder, '.oxlintrc.json')));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

function lint(file, source) {
  writeFiles(folder, { [file]: source });
  return sh(`'${join(checkout, 'node_modules/.bin/oxlint')}' ${file}`, folder);
}

test.each(REFUSED)('%s may not import %s', async (file, target) => {
  for (const source of [
    `import { a } from '${target}'; export const b = a;`,
    `export type { A } from '${target}';`,
    `export const a = import('${target}');`,
  ]) {
    await expect(lint(file, source)).rejects.toThrow('no-restricted-imports');
  }
});

test.each(ALLOWED)('%s may import %s', async (file, target) => {
  await expect(lint(file, `export { a } from '${target}';`)).resolves.not.toContain(
    'no-restricted',
  );
});
