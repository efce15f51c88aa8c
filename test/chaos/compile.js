import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transformSync } from '@swc/core';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const FLOWS = 'test/chaos/flows';
const jsc = {
  target: 'es2023',
  parser: { syntax: 'typescript', decorators: true },
  transform: { legacyDecorator: true, decoratorMetadata: true },
};

/** Compiles today's sources into a temporary folder that plain Node can run. The caller removes it. */
export function compile() {
  const build = mkdtempSync(join(tmpdir(), 'bareflow-chaos-'));
  writeFileSync(join(build, 'package.json'), '{ "type": "module" }');
  symlinkSync(join(ROOT, 'node_modules'), join(build, 'node_modules'));
  cpSync(join(ROOT, FLOWS), join(build, FLOWS), { recursive: true });
  for (const folder of ['libs', 'src', 'test/chaos', 'test/support']) {
    for (const name of readdirSync(join(ROOT, folder), { recursive: true })) {
      if (!name.endsWith('.ts') || name.endsWith('.spec.ts')) continue;
      const filename = join(ROOT, folder, name);
      const target = join(build, folder, name.replace(/\.ts$/, '.js'));
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, transformSync(readFileSync(filename, 'utf8'), { filename, jsc }).code);
    }
  }
  return build;
}
