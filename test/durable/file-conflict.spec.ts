import { expect, it } from '@jest/globals';
import { SystemException } from '../../libs/core/src/index.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { ContestModule } from '../../src/contest/index.js';
import { serve } from '../http/support.js';
import { tempFile } from '../support/durable.js';
import { DRIVERS } from '../support/sqlite-drivers.js';
import { describeWith } from '../support/stores.js';

const CONFLICT = { code: 'STORE_FILE_CONFLICT' };

for (const { name, needs, open } of DRIVERS.filter((driver) => driver.name !== 'libsql')) {
  describeWith(needs, `an app that has the store's file open with ${name}`, () => {
    it('boots with an error in its log, runs flows in process, and takes no durable run', async () => {
      const file = tempFile();
      const database = open(file);
      database.exec('pragma journal_mode = wal; create table orders (id)');
      const imports = [ContestModule.forRoot({ contests: [], store: sqliteStore({ file }) })];
      const { logs, runs, executor } = await serve('express', { file, metadata: { imports } });
      expect(logs.filter((line) => line.includes('Every call to the store'))).toHaveLength(2);
      expect((await executor.execute('echo', { text: 'a' })).output).toEqual({ said: 'a' });
      await expect(runs.start('echo')).rejects.toMatchObject(CONFLICT);
      expect(database.prepare('select name from sqlite_master').all()).toHaveLength(1);
    });
  });
}

function failingOnce(code) {
  const store = sqliteStore({ file: tempFile() }).createRunStore();
  store.open = () => {
    delete store.open;
    return Promise.reject(new SystemException('refused', { code }));
  };
  return { durable: { store: { createRunStore: () => store } } };
}

it('takes no run after the conflict has ended, since it booted without a worker', async () => {
  const { runs } = await serve('express', failingOnce(CONFLICT.code));
  await expect(runs.start('echo')).rejects.toMatchObject(CONFLICT);
});

it('stops the boot for any other error of the store', async () => {
  await expect(serve('express', failingOnce('STORE_UNAVAILABLE'))).rejects.toThrow('refused');
});
