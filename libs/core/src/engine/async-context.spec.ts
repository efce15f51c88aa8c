import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from '@jest/globals';
import { FlowEngine } from '../../../platform/src/index.js';

const undoable = (name) => ({
  name,
  module: 'm',
  operation: name,
  compensate: { module: 'm', operation: 'undo' },
});

test.each([
  ['a call that can be undone', undoable('hang')],
  ['a plain call', { name: 'hang', module: 'm', operation: 'hang' }],
  ['a sleep', { name: 'hang', sleep: { millis: 60_000 } }],
])(
  "a run cancelled during %s is undone in its own async context, not the canceller's",
  async (_, step) => {
    const tenant = new AsyncLocalStorage();
    const undoneAs = [];
    let reached;
    const hanging = new Promise((resolve) => (reached = resolve));
    const engine = new FlowEngine({
      cancelGraceMillis: 0,
      listener: {
        onEvent: ({ type, path }) => type === 'InvokeStart' && path === 'hang' && reached(),
      },
      invoker: {
        invoke(_module, operation) {
          if (operation === 'undo') undoneAs.push(tenant.getStore());
          return operation === 'hang' ? new Promise(() => {}) : {};
        },
      },
    });
    const controller = new AbortController();
    const flow = { name: 'f', steps: [undoable('first'), step] };
    const run = tenant.run('owner', () => engine.execute(flow, {}, { signal: controller.signal }));
    await hanging;
    tenant.run('canceller', () => controller.abort());
    await expect(run).rejects.toMatchObject({ code: 'CANCELLED' });
    expect(undoneAs).toEqual(['owner']);
  },
);
