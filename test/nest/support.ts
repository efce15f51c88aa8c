import 'reflect-metadata';
import { createRequire } from 'node:module';
import { afterEach, jest } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { BareFlowModule, FlowEvents, FlowExecutor } from '../../src/index.js';

// Fastify's middleware plugin require()s an ES module, which Node can do and jest before Node 24
// cannot. So the real module is imported first and handed to require().
async function fastifyAdapter() {
  const middie = createRequire(import.meta.url).resolve('@fastify/middie');
  const path = createRequire(middie).resolve('path-to-regexp');
  const loaded = await import(path);
  jest.doMock(path, () => loaded);
  const { FastifyAdapter } = await import('@nestjs/platform-fastify');
  return new FastifyAdapter();
}

const open = [];
afterEach(async () => {
  for (const app of open.splice(0)) await app.close();
});

/** A flow of calls written as `module.operation`. Each step keeps its `value` under its own name. */
export const flow = (name, ...calls) => ({
  name,
  output: Object.fromEntries(calls.map((_, index) => [`s${index}`, `\${s${index}}`])),
  steps: calls.map((call, index) => {
    const [module, operation] = call.split('.');
    return { name: `s${index}`, module, operation, output: { [`s${index}`]: '${value}' } };
  }),
});

export const builder = (options, { imports = [], ...metadata } = {}) =>
  Test.createTestingModule({ ...metadata, imports: [BareFlowModule.forRoot(options), ...imports] });

export async function start(building, platform?) {
  const module = await building.compile();
  const adapter = platform === 'fastify' ? [await fastifyAdapter()] : [];
  const app = platform ? module.createNestApplication(...adapter) : module;
  const logs = [];
  const log = (line) => logs.push(line);
  app.useLogger({ log, error: log, warn: log, debug: log, verbose: log });
  await (platform ? app.listen(0, '127.0.0.1') : app.init());
  open.push(app);
  const flows = app.get(FlowExecutor);
  const run = async (name, input?, options?) => (await flows.execute(name, input, options)).output;
  const close = () => open.splice(open.indexOf(app), 1)[0].close();
  return { app, flows, run, close, logs, events: app.get(FlowEvents) };
}

export const boot = (options, metadata?, platform?) => start(builder(options, metadata), platform);

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('Expected a failure')),
    (error) => error,
  );

export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

export function collect(stream) {
  const done = gate();
  const seen = { values: [], complete: false, completed: done.opened };
  stream.subscribe({
    next: (value) => seen.values.push(value),
    complete: () => done.open((seen.complete = true)),
  });
  return seen;
}
