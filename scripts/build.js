// Builds the package in two formats: an ESM app's jest cannot load CommonJS that requires Nest 12,
// and a CommonJS app's jest cannot load ESM. Checking types is left to `npm run typecheck`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { fingerprintInputs, isBuildCurrent, stampBuild } from './build-stamp.js';
import { filesIn, ROOT } from './fingerprint.js';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');

/** Replaces the one file that uses `import.meta`. */
const COMMONJS_MODULE_URL = `exports.moduleUrl = require('node:url').pathToFileURL(__filename).href;\n`;

async function compiles(project) {
  const child = spawn(process.execPath, [tsc, '-p', project], { cwd: ROOT, stdio: 'inherit' });
  const [exitCode] = await once(child, 'exit');
  return exitCode === 0;
}

/** They are the same in both formats, and slow to work out. */
function copyDeclarations() {
  for (const file of ['dist/esm/libs', 'dist/esm/src'].flatMap(filesIn)) {
    if (!file.endsWith('.d.ts')) continue;
    cpSync(join(ROOT, file), join(ROOT, 'dist/cjs', relative('dist/esm', file)));
  }
}

await import('./build-console.js');

if (!isBuildCurrent()) {
  const inputs = fingerprintInputs();
  rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
  mkdirSync(join(ROOT, 'dist/cjs'), { recursive: true });
  writeFileSync(join(ROOT, 'dist/cjs/package.json'), '{ "type": "commonjs" }\n');

  const passes = await Promise.all(['tsconfig.esm.json', 'tsconfig.cjs.json'].map(compiles));
  if (passes.includes(false)) process.exit(1);
  writeFileSync(join(ROOT, 'dist/cjs/libs/runtime/src/peers/module-url.js'), COMMONJS_MODULE_URL);
  copyDeclarations();
  stampBuild(inputs);
}
