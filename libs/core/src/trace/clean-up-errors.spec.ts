import { expect, test } from '@jest/globals';
import { call, fails, run, undo } from '../../../../test/support/scenario.js';

test("a run's message tells the calls that were not undone from the errors of a finally", async () => {
  const secondTime = undo({ fail: ['system', null] }, { retry: { maxAttempts: 2 } });
  const { error } = await run([
    call('hold', {}, undo({ fail: 'system' })),
    call('book', {}, secondTime),
    fails('pay', 0, { finally: [fails('unlock')] }),
  ]);
  expect(error.message).toMatch(/said no \(could not undo: hold\) \(finally failed: unlock\)$/);
});
