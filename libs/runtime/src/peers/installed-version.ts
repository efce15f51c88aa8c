import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { moduleUrl } from './module-url.js';

/**
 * The version of the package that an import of `name` gives, if a `node_modules` folder holds it.
 * The manifest is read as a file, because a package's `exports` may hide it from an import.
 */
export function installedVersion(name: string): string | undefined {
  // In a bundle the URL is absent or the bundle's own, and a package near it is not the bundled one.
  if (!moduleUrl || !/^file:.*\/peers\/module-url\.[jt]s$/.test(moduleUrl)) return undefined;
  for (let path = fileURLToPath(moduleUrl); path !== dirname(path); path = dirname(path)) {
    const manifest = join(dirname(path), 'node_modules', name, 'package.json');
    if (existsSync(manifest))
      return (JSON.parse(readFileSync(manifest, 'utf8')) as { version?: string }).version;
  }
  return undefined;
}
