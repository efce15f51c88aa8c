import 'reflect-metadata';
import { createRequire } from 'node:module';
import { afterEach, jest } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { FlowHttpModule } from '../../src/http/index.js';
import { BareFlowModule, FlowExecutor } from '../../src/index.js';
import { tempFile } from '../support/durable.js';

export const PLATFORMS = ['express', 'fastify'];

// Fastify's middleware plugin require()s an ES module, which jest cannot do before Node 24.
export async function fastifyAdapter(options) {
  const middie = createRequire(import.meta.url).resolve('@fastify/middie');
  const path = createRequire(middie).resolve('path-to-regexp');
  const loaded = await import(path);
  jest.doMock(path, () => loaded);
  const { FastifyAdapter } = await import('@nestjs/platform-fastify');
  return new FastifyAdapter(options);
}

const open = new Set();
afterEach(async () => {
  for (const app of open) {
    // After an abort, fetch opens a spare connection that the server would wait for.
    app.getHttpServer().closeAllConnections();
    await app.close();
  }
  open.clear();
});

export const call = (name, operation, more = {}) => ({ name, module: 'work', operation, ...more });

export const FLOWS = [
  {
    name: 'echo',
    steps: [call('say', 'echo', { input: { text: '${text}' }, output: { said: '${text}' } })],
    output: { said: '${said}' },
  },
  {
    name: 'approval',
    steps: [
      call('ask', 'echo', { input: { state: 'asked' }, output: { state: '${state}' } }),
      { name: 'answer', waitFor: { signal: 'ok' }, output: { state: '${state}' } },
    ],
    output: { state: '${state}' },
  },
];

/** An app on a real port. `work` holds the operations of the module of that name. */
export async function serve(platform, setup = {}) {
  const {
    flows = FLOWS,
    work,
    http,
    durable,
    metadata,
    prepare,
    fastify,
    file = tempFile(),
  } = setup;
  const operations = { echo: (input) => ({ ...input }), ...work };
  const invoker = { invoke: async (_module, operation, input) => operations[operation](input) };
  const module = await Test.createTestingModule({
    ...metadata,
    imports: [
      BareFlowModule.forRoot({ flows, invoker }),
      DurableFlowsModule.forRoot({
        store: sqliteStore({ file }),
        worker: { pollMillis: 20 },
        ...durable,
      }),
      FlowHttpModule.forRoot({ allowUnauthenticated: !http?.guards, pollMillis: 10, ...http }),
      ...(metadata?.imports ?? []),
    ],
  }).compile();
  const app = module.createNestApplication(
    ...(platform === 'fastify' ? [await fastifyAdapter(fastify)] : []),
  );
  const logs = [];
  const log = (line) => logs.push(line);
  app.useLogger({ log, error: log, warn: log, debug: log, verbose: log });
  prepare?.(app);
  await app.listen(0, '127.0.0.1');
  open.add(app);

  const origin = await app.getUrl();
  const base = `${origin}/${setup.base ?? 'bareflow'}`;
  const request = async (path, init?) => {
    const response = await fetch(`${base}${path}`, { redirect: 'manual', ...init });
    const text = await response.text();
    const isJson = /json/.test(response.headers.get('content-type') ?? '') && text !== '';
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  };
  const get = (path, headers?) => request(`/api/${path}`, { headers });
  const post = (path, body?, headers?) =>
    request(`/api/${path}`, {
      method: 'POST',
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers },
    });
  const runs = app.get(FlowRuns);
  const reaches = (runId, status) => until(async () => (await runs.get(runId))?.status === status);
  const close = () => open.delete(app) && app.close();
  return {
    app,
    origin,
    base,
    file,
    logs,
    runs,
    executor: app.get(FlowExecutor),
    request,
    get,
    post,
    reaches,
    close,
  };
}

export async function until(holds) {
  while (!(await holds())) await new Promise((resolve) => setTimeout(resolve, 10));
}

export const eventsIn = (text) =>
  [...text.matchAll(/^(?:id: (\d+)\n)?event: (\w+)\ndata: (.*)\n\n/gm)].map(
    ([, id, name, data]) => ({
      id: id && Number(id),
      name,
      data: JSON.parse(data),
    }),
  );

/** Reads a stream in the background. */
export async function follow(url, init?) {
  const response = await fetch(url, init);
  const seen = { text: '', headers: response.headers };
  seen.ended = (async () => {
    for await (const chunk of response.body) seen.text += Buffer.from(chunk).toString();
  })();
  return seen;
}
