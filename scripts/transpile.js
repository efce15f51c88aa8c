// Turns TypeScript into JavaScript with swc, for the tests and the benchmark. It checks no types,
// and takes under a second for the whole source.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { transformSync } from '@swc/core';
import { filesIn, ROOT } from './fingerprint.js';
import { jsc } from './swc-options.js';

/** Writes each .ts file at or beneath `paths` to the same place under `target`. */
export function transpile(paths, target) {
  for (const source of paths.flatMap(filesIn).filter((file) => file.endsWith('.ts'))) {
    const filename = join(ROOT, source);
    const output = join(target, source.replace(/\.ts$/, '.js'));
    mkdirSync(dirname(output), { recursive: true });
    writeFileSync(output, transformSync(readFileSync(filename, 'utf8'), { filename, jsc }).code);
  }
}

/** Transpiles into a new temporary folder that plain Node can run. The caller removes it. */
export function transpileToTemp(paths) {
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-build-'));
  try {
    writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
    symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    transpile(paths, folder);
    return folder;
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}
