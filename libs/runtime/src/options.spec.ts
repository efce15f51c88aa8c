import { expect, test } from '@jest/globals';
import { DefaultModuleResolver, DefaultStepInvoker, FlowExecutor } from './index.js';
import { LoggingAdapter } from './index.js';
import { FlowVerifier } from '../../analysis/src/index.js';

const flows = [{ name: 'f', steps: [{ name: 's', module: 'm', operation: 'call' }] }];
const resolver = new DefaultModuleResolver({ m: { call() {} } });
const invoker = new DefaultStepInvoker(resolver);

test.each([
  ['listener', () => new FlowExecutor({ flows, invoker, listeners: [] })],
  ['level', () => new LoggingAdapter({ logger: console, levl: 'debug' })],
  ['classifyError', () => new DefaultStepInvoker(resolver, { classifyErrors() {} })],
  ['strict', () => new FlowVerifier({ flows, Strict: true })],
])('a misspelling of the option %s is refused', (meant, make) => {
  expect(make).toThrow(`Did you mean "${meant}"?`);
});

test.each([
  [{ runID: 'order-1' }, 'execute() has no option "runID". Did you mean "runId"?'],
  ['order-1', 'execute() takes an object of options, but got the text "order-1"'],
])(
  'no run starts with the options %j, under keys that were not meant',
  async (options, message) => {
    const events = [];
    const listener = { onEvent: (event) => events.push(event) };
    const executor = new FlowExecutor({ flows, invoker, listener });
    await expect(executor.execute('f', {}, options)).rejects.toThrow(message);
    expect(events).toEqual([]);
  },
);
