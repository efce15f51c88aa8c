// Builds the console into a TypeScript module, so that the package serves it without finding files
// at run time: the same code then works as ESM, as CommonJS and inside an app's bundle.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { filesIn, fingerprint, ROOT } from './fingerprint.js';

const app = join(ROOT, 'apps/console');
const target = join(ROOT, 'src/http/console-files.generated.ts');
// The console bundles helpers from libs/, and takes only types from src/.
const SOURCES = ['apps/console', 'libs', 'package-lock.json', 'scripts/build-console.js'];

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain',
};

function toEntry({ fileName, code, source }) {
  const type = TYPES[extname(fileName)];
  if (!type) {
    throw new Error(`${fileName}: the console holds only ${Object.keys(TYPES).join(', ')} files.`);
  }
  const text = Buffer.from(code ?? source).toString();
  return [fileName, { type: `${type}; charset=utf-8`, text }];
}

const sources = fingerprint(SOURCES.flatMap(filesIn));
const heading = `// Made by scripts/build-console.js from sources ${sources}.\n`;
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
