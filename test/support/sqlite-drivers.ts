import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

export const betterSqliteAvailable = existsSync(
  new URL('../../node_modules/better-sqlite3', import.meta.url),
);

function driver(name: string, needs: 'better-sqlite3'[], load: () => any) {
  return { name, needs, open: (file: string) => new (load())(file) };
}

/** Node 20 has no `node:sqlite`, and better-sqlite3 13 crashes it. The smoke tests cover both. */
export const DRIVERS = [
  driver('libsql', [], () => require('libsql')),
  ...(parseInt(process.versions.node) < 22
    ? []
    : [
        driver('better-sqlite3', ['better-sqlite3'], () => require('better-sqlite3')),
        driver('node:sqlite', [], () => process.getBuiltinModule('node:sqlite').DatabaseSync),
      ]),
];
