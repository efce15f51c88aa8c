import { expect, test } from '@jest/globals';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { startHost } from '../support/durable.js';

test("a run's summary is scrubbed of a secret that was recognised only after the failure", async () => {
  const undo = { module: 'm', operation: 'release' };
  const steps = [
    { name: 'hold', module: 'm', operation: 'hold', compensate: undo },
    { name: 'pay', module: 'm', operation: 'pay' },
  ];
  const m = {
    hold: () => ({}),
    pay: () => Promise.reject(new Error('No such token: tok-123456')),
    release: () => ({ token: 'tok-123456' }),
  };
  const { host, runs } = await startHost({
    flows: [{ name: 'f', sensitive: ['token'], steps }],
    modules: { m },
    store: sqliteStore({ file: ':memory:' }),
  });
  const { runId } = await runs.start('f');
  await runs.result(runId).catch(() => undefined);
  const { error } = await runs.get(runId);
  await host.close();
  expect(error.message).toContain('No such token: [masked]');
});
