import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DurableHost } from '../../libs/durable/src/internal.js';
import { createProjector } from '../../libs/inspect/src/internal.js';
import {
  DefaultModuleResolver,
  DefaultStepInvoker,
  loadFlows,
} from '../../libs/runtime/src/index.js';
import { createEngine } from '../../libs/runtime/src/internal.js';

export const tempFile = () => join(mkdtempSync(join(tmpdir(), 'bareflow-')), 'runs.db');

/** One process's worth of durable engine, without Nest. `engine` holds options for the engine. */
export async function startHost({ flows, modules, engine: engineOptions, ...options }) {
  const events = [];
  const errors = [];
  const resolver = loadFlows(flows);
  const moduleResolver = modules && new DefaultModuleResolver(modules);
  const engine = createEngine({
    flows: resolver,
    invoker: moduleResolver && new DefaultStepInvoker(moduleResolver),
    listener: { onEvent: (event) => events.push(event) },
    ...engineOptions,
  });
  const host = new DurableHost(
    { engine, flows: resolver, createProjector, catalog: () => moduleResolver?.catalog() },
    { onError: (error) => errors.push(error), ...options },
  );
  await host.start();
  return { host, runs: host.runs, engine, events, errors };
}
