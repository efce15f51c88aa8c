import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { FlowFailedException } from '../libs/core/src/index.js';
import { ERROR_CLASSES } from '../libs/core/src/internal.js';
import {
  DefaultModuleResolver,
  DefaultStepInvoker,
  FlowExecutor,
  FlowYamlParser,
} from '../libs/runtime/src/index.js';

const cases = readFileSync(new URL('fixtures/conformance.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

function scriptedModules(script, calls) {
  const modules = {};
  for (const [name, outcomes] of Object.entries(script)) {
    const [module, operation] = name.split('.');
    const left = [...outcomes];
    (modules[module] ??= {})[operation] = (input) => {
      calls.push({ operation: name, input });
      const outcome = left.shift();
      if ('throw' in outcome) throw new ERROR_CLASSES[outcome.throw]('scripted');
      return outcome.return;
    };
  }
  return modules;
}

const onlyOurs = (event) =>
  event.type === 'UnhandledError' ||
  (event.type === 'StepEnd' && !event.entry.isSuccess()) ||
  (event.type === 'FlowEnd' && event.status === 'failed');

test('all the cases are there', () => expect(cases).toHaveLength(150));

test.each(cases)('$id', async ({ flow, input, script, expect: expected }) => {
  const calls = [];
  const events = [];
  const executor = new FlowExecutor({
    flows: [new FlowYamlParser().parse(JSON.stringify(flow))],
    invoker: new DefaultStepInvoker(new DefaultModuleResolver(scriptedModules(script, calls))),
    listener: { onEvent: (event) => events.push(event) },
  });

  const run = executor.execute(flow.name, input);
  if (expected.status === 'failed') await expect(run).rejects.toBeInstanceOf(FlowFailedException);
  const result =
    expected.status === 'failed' ? await run.catch((error) => error.result) : await run;

  expect({
    status: result.status,
    context: result.context,
    calls,
    trace: result.trace.entries.map(({ stepName, attempt, beforeContext, error }) => ({
      stepName,
      attempt,
      beforeContext,
      error: error?.kind ?? null,
    })),
    events: events.filter((event) => !onlyOurs(event)).map((event) => event.type),
  }).toEqual(expected);
});
