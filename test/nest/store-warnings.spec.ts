import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import Database from 'libsql';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { ContestModule } from '../../src/contest/index.js';
import { DurableFlowsModule } from '../../src/durable/index.js';
import { boot } from './support.js';

const WARNING = expect.stringContaining('such as ["orders"]');

async function withAppsFile(test) {
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-warnings-'));
  try {
    const file = join(folder, 'app.db');
    new Database(file).exec('create table orders (id)');
    await test(sqliteStore({ file }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

it.each([
  ['durable runs', (store) => DurableFlowsModule.forRoot({ store })],
  ['contests', (store) => ContestModule.forRoot({ store, contests: [] })],
])("puts a warning of the store of %s in Nest's log", (_, moduleOf) =>
  withAppsFile(async (store) => {
    const { logs, close } = await boot({ flows: [] }, { imports: [moduleOf(store)] });
    await close();
    expect(logs).toContainEqual(WARNING);
  }),
);

it('makes a warning of migrate() one of the process', () =>
  withAppsFile(async (store) => {
    const emitWarning = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    await store.migrate();
    expect(emitWarning.mock.calls).toEqual([[WARNING, 'BareFlowWarning']]);
    emitWarning.mockRestore();
  }));
