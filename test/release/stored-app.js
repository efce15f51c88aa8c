// Nest apps on a copy of a SQLite store.
import 'reflect-metadata';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Test } from '@nestjs/testing';
import { BareFlowModule } from 'bareflow';
import { DurableFlowsModule } from 'bareflow/durable';
import { FlowHttpModule } from 'bareflow/http';
import { sqliteStore } from 'bareflow/sqlite';
import { ManualClock, startDurableTest } from 'bareflow/testing';
import Database from 'libsql';
import { witness } from './observe-calls.js';
import { HOUR } from './observe-in-process.js';

function withFile(use) {
  const folder = mkdtempSync(join(tmpdir(), 'bareflow-release-'));
  try {
    return use(join(folder, 'runs.db'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const bytesOf = (database) =>
  withFile((file) => {
    database.exec(`vacuum into '${file}'`);
    return readFileSync(file);
  });

/** Replaces all in `database`, its schema too, with the SQLite file in `bytes`. */
export function restore(bytes, database = new Database(':memory:')) {
  const schemaOf = (name) =>
    database
      .prepare(`select * from ${name}.sqlite_master where sql not null and name not like 'sqlite%'`)
      .all();
  for (const { type, name } of schemaOf('main').reverse()) {
    if (type === 'table') database.exec(`drop table "${name}"`);
  }
  withFile((file) => {
    writeFileSync(file, bytes);
    database.exec(`attach '${file}' as saved`);
    for (const { type, name, sql } of schemaOf('saved')) {
      database.exec(sql);
      if (type === 'table')
        database.exec(`insert into main."${name}" select * from saved."${name}"`);
    }
    database.exec('detach saved');
  });
  return database;
}

/**
 * Only `startDurableTest` can tell when a worker has come to rest, and it keeps its database to
 * itself. So this watches the driver while the store first uses it.
 */
async function databaseOf(store) {
  const { prepare } = Database.prototype;
  const used = new Set();
  Database.prototype.prepare = function (sql) {
    used.add(this);
    return prepare.call(this, sql);
  };
  await store.migrate().finally(() => (Database.prototype.prepare = prepare));
  return [...used][0];
}

function compile({ runs, encryption }, engine, durable, ...more) {
  const flows = runs.flatMap((run) => run.flows);
  const imports = [
    BareFlowModule.forRoot({ flows, ...engine }),
    DurableFlowsModule.forRoot({ encryption, ...durable }),
    ...more,
  ];
  const logger = { log() {}, warn() {}, error() {} };
  return Test.createTestingModule({ imports }).setLogger(logger).compile();
}

/** An app with a worker, on an empty store or on a copy of `bytes`. */
export async function startWorker(group, now, bytes) {
  const worldOf = (runId) => group.runs.find((run) => runId.startsWith(run.runId)).world;
  const errors = [];
  let database, seen;
  const createApp = async ({ clock, store }) => {
    database = await databaseOf(store);
    if (bytes) restore(bytes, database);
    seen = witness(clock, worldOf);
    return compile(
      group,
      { clock, invoker: seen.invoker, listeners: [seen.listener] },
      {
        store,
        storeExecuted: true,
        // Polls and leases go by real time, which must play no part.
        worker: { pollMillis: HOUR, leaseMillis: 10 * HOUR },
        onError: (error) => errors.push(error.message),
      },
    );
  };
  const test = await startDurableTest(createApp, { now, patienceMillis: 50_000 });
  await test.settle();
  return { test, database, errors, seenOf: seen.of };
}

/** Gives `use` an app without a worker, and a function that reads its HTTP API. */
export async function withApi(group, now, database, use) {
  const module = await compile(
    group,
    { clock: new ManualClock(now), invoker: { invoke() {} } },
    { store: sqliteStore({ database }), worker: false },
    FlowHttpModule.forRoot({ allowUnauthenticated: true }),
  );
  const app = module.createNestApplication({ forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  const origin = await app.getUrl();
  try {
    return await use(app, async (path) => (await fetch(`${origin}/bareflow/api/${path}`)).json());
  } finally {
    await app.close();
  }
}
