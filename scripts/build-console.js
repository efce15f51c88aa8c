// Builds the console into a TypeScript module, so that the package serves it without finding files
// at run time: the same code then works as ESM, as CommonJS and inside an app's bundle.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { extname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(import.meta.url);
const root = join(script, '../..');
const app = join(root, 'apps/console');
const target = join(root, 'src/http/console-files.generated.ts');

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain',
};

function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name === 'node_modules') return [];
    return entry.isDirectory() ? filesIn(path) : [path];
  });
}

function fingerprint() {
  const hash = createHash('sha256');
  // The console bundles the core's compiler.
  const sources = [...filesIn(app).sort(), ...filesIn(join(root, 'libs/core/src')).sort()];
  for (const file of [script, join(root, 'package-lock.json'), ...sources]) {
    if (existsSync(file)) hash.update(`${relative(root, file)}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}

function toEntry({ fileName, code, source }) {
  const type = TYPES[extname(fileName)];
  if (!type) {
    throw new Error(`${fileName}: the console holds only ${Object.keys(TYPES).join(', ')} files.`);
  }
  const text = Buffer.from(code ?? source).toString();
  return [fileName, { type: `${type}; charset=utf-8`, text }];
}

const heading = `// Made by scripts/build-console.js from sources ${fingerprint()}.\n`;
if (!existsSync(target) || !readFileSync(target, 'utf8').startsWith(heading)) {
  // Under any other value, such as jest's, Vite bundles React's development build.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  const { output } = await build({
    root: app,
    configLoader: 'native',
    logLevel: 'warn',
    build: { write: false },
  });
  const files = JSON.stringify(Object.fromEntries(output.map(toEntry)), null, 2);
  const type = 'Readonly<Record<string, { type: string; text: string }>>';
  // Renamed into place, so that a test or compiler that is running never reads half of it.
  const draft = `${target}.${process.pid}`;
  writeFileSync(draft, `${heading}export const CONSOLE_FILES: ${type} = ${files};\n`);
  renameSync(draft, target);
}
