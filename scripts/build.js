// Builds the package twice: an ESM app's jest cannot load CommonJS that requires Nest 12, and a
// CommonJS app's jest cannot load ESM.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const root = new URL('..', import.meta.url);
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');

async function compiles(project) {
  const child = spawn(process.execPath, [tsc, '-p', project], { cwd: root, stdio: 'inherit' });
  const [exitCode] = await once(child, 'exit');
  return exitCode === 0;
}

await import('./build-console.js');

rmSync(new URL('dist', root), { recursive: true, force: true });
mkdirSync(new URL('dist/cjs', root), { recursive: true });
writeFileSync(new URL('dist/cjs/package.json', root), '{ "type": "commonjs" }\n');

const passes = await Promise.all(['tsconfig.esm.json', 'tsconfig.cjs.json'].map(compiles));
if (passes.includes(false)) process.exitCode = 1;
