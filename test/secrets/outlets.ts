import 'reflect-metadata';
import { inspect } from 'node:util';
import { ClassSerializerInterceptor, Controller, Get, Inject, Param } from '@nestjs/common';
import { UseFilters, UseInterceptors } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import * as tracing from '@opentelemetry/sdk-trace-node';
import * as transformerPackage from 'class-transformer';
import pino from 'pino';
import { JsonLogFormatter, LoggingAdapter } from '../../libs/runtime/src/index.js';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { FlowHttpModule } from '../../src/http/index.js';
import { BareFlowModule, FlowEvents, FlowExceptionFilter, FlowExecutor } from '../../src/index.js';
import { FlowTelemetryModule } from '../../src/otel/index.js';

const print = (value) =>
  inspect(value, { depth: null, maxStringLength: null, maxArrayLength: null });

/** Copies as a logger that knows nothing of `toJSON` does. */
function walk(value, keysOf, ancestors = []) {
  if (typeof value !== 'object' || value === null) return value;
  if (ancestors.includes(value)) return null;
  const isCollection = value instanceof Map || value instanceof Set;
  const pairs = isCollection ? [...value.entries()] : keysOf(value).map((key) => [key, value[key]]);
  return pairs.map((pair) => pair.map((part) => walk(part, keysOf, [...ancestors, value])));
}

function keysIn(value) {
  const keys = [];
  for (const key in value) keys.push(key);
  return keys;
}

function logged(value) {
  const lines = [];
  pino({}, { write: (line) => lines.push(line) }).info(value);
  return lines.join();
}

const SERIALIZERS = {
  json: (value) => JSON.stringify(value),
  inspect: print,
  pino: logged,
  spread: (value) => JSON.stringify({ ...value }),
  forIn: (value) => JSON.stringify(walk(value, keysIn)),
  ownNames: (value) => JSON.stringify(walk(value, Object.getOwnPropertyNames)),
};

@Controller('results')
@UseFilters(FlowExceptionFilter)
@UseInterceptors(new ClassSerializerInterceptor({ getAllAndOverride() {} }, { transformerPackage }))
class Results {
  constructor(@Inject(FlowRuns) private readonly runs) {}

  @Get(':id')
  result(@Param('id') id) {
    return this.runs.result(id);
  }
}

let onSpan;
const spanProcessors = [{ onStart() {}, onEnd: (span) => onSpan(span) }];
new tracing.NodeTracerProvider({ spanProcessors }).register();

/** An app that passes the text of every outlet to `show(outlet, runId, text)`. */
export async function openApp(cases, file, show) {
  const caseOf = ({ runId }) => cases.find(({ name }) => name === runId.split('-')[0]);
  const invoke = async (_module, operation, input, call) =>
    caseOf(call).invoke(operation, input, call);
  const errors = [];
  const module = await Test.createTestingModule({
    controllers: [Results],
    imports: [
      BareFlowModule.forRoot({
        flows: cases.flatMap(({ flows }) => flows),
        invoker: { invoke },
        onListenerError: (error) => void errors.push(error),
      }),
      DurableFlowsModule.forRoot({ store: sqliteStore({ file }), storeExecuted: true }),
      FlowTelemetryModule.forRoot(),
      FlowHttpModule.forRoot({ allowUnauthenticated: true }),
    ],
  }).compile();
  const app = module.createNestApplication();
  const log = (...parts) => show('Nest logger', 'any', print(parts));
  app.useLogger({ log, error: log, warn: log, debug: log, verbose: log });

  const showObject = (what, runId, value) => {
    for (const [name, serialize] of Object.entries(SERIALIZERS)) {
      show(`${what} by ${name}`, runId, serialize(value));
    }
  };
  onSpan = ({ attributes, status, events }) =>
    show('span', attributes['bareflow.run_id'], print([attributes, status, events]));
  app.get(FlowEvents).events$.subscribe((event) => {
    // As they happen: later, the run may know more.
    const write = (line) => show('log line', event.runId, line);
    const logger = { error: write, warn: write, info: write };
    for (const formatter of [undefined, new JsonLogFormatter()]) {
      new LoggingAdapter({ logger, level: 'trace', formatter }).onEvent(event);
    }
    if (!event.type.endsWith('Start') || event.type === 'FlowStart')
      showObject('event', event.runId, event);
  });
  await app.listen(0, '127.0.0.1');
  const [origin, runs] = [await app.getUrl(), app.get(FlowRuns)];

  async function showAnswer(outlet, runId, path, statuses = [200]) {
    const response = await fetch(`${origin}/${path}`);
    if (!statuses.includes(response.status)) throw new Error(`${path} gave ${response.status}`);
    show(outlet, runId, await response.text());
  }

  return {
    runs,
    events: app.get(FlowEvents),
    executor: app.get(FlowExecutor),

    async showEnd(runId, ending) {
      const end = await ending.catch((error) => error);
      const result = end.result ?? end;
      showObject('result', runId, result);
      for (const entry of result.trace.entries) showObject('entry', runId, entry);
      if (end === result) return;
      for (let error = end; error instanceof Error; error = error.cause) {
        showObject('exception', runId, error);
        show('message and stack', runId, error.message + error.stack);
      }
    },

    async showStored(runId, { ended }) {
      const { attributes: _given, ...info } = await runs.get(runId);
      show('FlowRuns.get', runId, print(info));
      await showAnswer('API run', runId, `bareflow/api/runs/${runId}`);
      await showAnswer(
        'API export',
        runId,
        `bareflow/api/runs/${runId}/export`,
        ended ? [200] : [200, 409],
      );
      if (!ended) return;
      await showAnswer('API events', runId, `bareflow/api/runs/${runId}/events`);
      await showAnswer('controller', runId, `results/${runId}`, [200, 422, 500]);
    },

    async close() {
      await showAnswer('API list', 'any', 'bareflow/api/runs?limit=200');
      app.getHttpServer().closeAllConnections();
      await app.close();
      if (errors.length > 0) throw errors[0];
    },
  };
}
