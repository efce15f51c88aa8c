import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterAll, beforeEach, expect, test } from '@jest/globals';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { firstValueFrom } from 'rxjs';
import { sqliteStore } from '../../libs/sql/src/sqlite.js';
import { DurableFlowsModule, FlowRuns } from '../../src/durable/index.js';
import { BusinessException, Operation, StepModule } from '../../src/index.js';
import { FlowTelemetryModule } from '../../src/otel/index.js';
import { tempFile } from '../support/durable.js';
import { boot, failureOf } from './support.js';

const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();
const tracer = trace.getTracer('app');
beforeEach(() => exporter.reset());
afterAll(() => provider.shutdown());

@StepModule('shop')
class Steps {
  @Operation()
  async work(_input, call) {
    await Promise.resolve();
    tracer.startSpan(`query for ${call.path}`).end();
  }

  @Operation()
  flaky(_input, call) {
    if (call.attempt === 1) throw new Error('try again');
  }

  @Operation()
  hang(_input, { signal }) {
    return setTimeout(60_000, {}, { signal });
  }

  @Operation()
  decline({ card }) {
    throw new BusinessException(`No credit on ${card}`, {
      code: `DECLINED_${card}`,
      details: { card },
    });
  }
}

const call = (name, operation, more = {}) => ({ name, module: 'shop', operation, ...more });
const flows = [
  {
    name: 'twice',
    steps: [
      { name: 'child', when: '${last}', run: { flow: 'many' } },
      { name: 'again', unless: '${last}', continueAs: { input: { last: true } } },
    ],
  },
  {
    name: 'many',
    steps: [
      { name: 'each', forEach: { items: [1, 2], concurrency: 2, steps: [call('one', 'work')] } },
      call('shaky', 'flaky', { retry: { maxAttempts: 2 } }),
    ],
  },
  {
    name: 'pay',
    sensitive: ['card'],
    steps: [
      call('hold', 'work', { compensate: { module: 'shop', operation: 'work' } }),
      call('charge', 'decline', { input: { card: '${card}' } }),
    ],
  },
  {
    name: 'process',
    steps: [
      {
        name: 'first',
        race: [
          call('stuck', 'hang', { finally: [call('tidy', 'work')] }),
          { name: 'nap', sleep: '1d' },
          call('quick', 'work', { then: [{ name: 'keep', set: {} }] }),
        ],
      },
      { name: 'refuse', fail: {}, catch: [{ steps: [call('tell', 'work')] }] },
    ],
    finally: [call('audit', 'work')],
  },
  {
    name: 'slow',
    steps: [call('a', 'work'), { name: 'wait', waitFor: { signal: 'go' } }, call('b', 'work')],
  },
];

const bootWith = (options?, ...imports) =>
  boot(
    { flows },
    { providers: [Steps], imports: [FlowTelemetryModule.forRoot(options), ...imports] },
  );

const inRequest = (name, action) =>
  tracer.startActiveSpan(name, (span) => action().finally(() => span.end()));

/** Each span with its ancestors, such as `request > flow pay > step hold`. */
function lineages() {
  const spans = exporter.getFinishedSpans();
  const lineage = (span) => {
    const parent = spans.find(
      (each) => each.spanContext().spanId === span.parentSpanContext?.spanId,
    );
    return parent ? `${lineage(parent)} > ${span.name}` : span.name;
  };
  return spans.map(lineage).sort();
}

test("a run and its attempts hang under the request, and a step's own spans under its attempt", async () => {
  const { run } = await bootWith();
  await inRequest('request', () => run('many'));
  expect(lineages()).toEqual([
    'request',
    'request > flow many',
    'request > flow many > step one',
    'request > flow many > step one',
    'request > flow many > step one > query for each[0]/one',
    'request > flow many > step one > query for each[1]/one',
    'request > flow many > step shaky',
    'request > flow many > step shaky',
  ]);
  const shaky = exporter.getFinishedSpans().filter(({ name }) => name === 'step shaky');
  expect(shaky.map((span) => [span.attributes['bareflow.attempt'], span.status.code])).toEqual([
    [1, SpanStatusCode.ERROR],
    [2, SpanStatusCode.UNSET],
  ]);
});

test('a failed run shows its error and its undoing, and no secret', async () => {
  const { run } = await bootWith();
  await failureOf(run('pay', { card: '4242424242424242' }));
  expect(lineages()).toContain('flow pay > undo hold > query for hold');
  const spans = exporter.getFinishedSpans();
  expect(spans.at(-1)).toMatchObject({
    status: { code: SpanStatusCode.ERROR, message: 'No credit on [masked]' },
    attributes: { 'bareflow.status': 'failed', 'error.type': 'DECLINED_[masked]' },
  });
  const all = spans.map(({ name, attributes, status, events }) => [
    name,
    attributes,
    status,
    events,
  ]);
  expect(inspect(all, { depth: null, maxStringLength: null })).not.toContain('42424242');
});

test.each([
  ['the request that started it', (start) => inRequest('request', start), 'request'],
  ['a span of its own when there is no request', (start) => start(), 'start slow'],
])('across a restart, a durable run stays under %s', async (_, within, root) => {
  const file = tempFile();
  const bootDurable = () =>
    bootWith({}, DurableFlowsModule.forRoot({ store: sqliteStore({ file }) }));
  const first = await bootDurable();
  const suspended = firstValueFrom(first.events.ofType('FlowSuspended'));
  const { runId } = await within(() => first.app.get(FlowRuns).start('slow'));
  await suspended;
  await first.close();

  const runs = (await bootDurable()).app.get(FlowRuns);
  await inRequest('webhook', () => runs.signal(runId, 'go'));
  await runs.result(runId);
  expect(lineages()).toEqual([
    root,
    `${root} > flow slow`,
    `${root} > flow slow`,
    `${root} > flow slow > step a`,
    `${root} > flow slow > step a > query for a`,
    `${root} > flow slow > step b`,
    `${root} > flow slow > step b > query for b`,
    `${root} > flow slow > step wait`,
    'webhook',
  ]);
});

test('generations and children stay under the span that started the run', async () => {
  const store = sqliteStore({ file: tempFile() });
  const runs = (await bootWith({}, DurableFlowsModule.forRoot({ store }))).app.get(FlowRuns);
  await runs.result((await runs.start('twice', { last: false })).runId);
  expect(lineages()).toEqual(
    expect.arrayContaining([
      'start twice > flow many > step shaky',
      'start twice > flow twice > step again',
      'start twice > flow twice > step child',
    ]),
  );
  const ends = exporter
    .getFinishedSpans()
    .filter(({ name }) => name === 'flow twice')
    .map(({ attributes }) => attributes['bareflow.suspended'] ?? attributes['bareflow.status']);
  expect(ends.filter((end) => end !== 'waiting')).toEqual(['continued', 'completed']);
});

test('metrics count runs and attempts, with no label that grows with the traffic', async () => {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const { run } = await bootWith({ meterProvider: new MeterProvider({ readers: [reader] }) });
  for (let round = 0; round < 3; round++) await run('many');
  const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0];
  const points = (name) =>
    metrics
      .find(({ descriptor }) => descriptor.name === name)
      .dataPoints.map(({ attributes, value }) => [attributes, value.count ?? value]);

  const attempts = [
    [{ flow: 'many', step: 'one', compensation: false, outcome: 'success' }, 6],
    [{ flow: 'many', step: 'shaky', compensation: false, outcome: 'system' }, 3],
    [{ flow: 'many', step: 'shaky', compensation: false, outcome: 'success' }, 3],
  ];
  expect(points('bareflow.attempts')).toEqual(attempts);
  expect(points('bareflow.attempt.duration')).toEqual(attempts);
  expect(points('bareflow.runs')).toEqual([[{ flow: 'many', status: 'completed' }, 3]]);
  expect(points('bareflow.run.duration')).toEqual(points('bareflow.runs'));
});

test('a lost race is no error, and the steps of handlers hang under their run', async () => {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const { run } = await bootWith({ meterProvider: new MeterProvider({ readers: [reader] }) });
  await run('process');

  const steps = ['audit', 'keep', 'nap', 'quick', 'refuse', 'stuck', 'tell', 'tidy'];
  const queries = { audit: 'audit', quick: 'first/quick', tell: 'tell', tidy: 'first/tidy' };
  const expected = [
    'flow process',
    ...steps.map((step) => `flow process > step ${step}`),
    ...Object.entries(queries).map(
      ([step, path]) => `flow process > step ${step} > query for ${path}`,
    ),
  ];
  expect(lineages()).toEqual(expected.sort());
  const namesOf = (isWanted) =>
    exporter
      .getFinishedSpans()
      .filter(isWanted)
      .map(({ name }) => name)
      .sort();
  expect(namesOf(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual(['step refuse']);
  expect(namesOf(({ attributes }) => attributes['bareflow.lost_race'])).toEqual([
    'step nap',
    'step stuck',
  ]);

  const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0];
  const { dataPoints } = metrics.find(({ descriptor }) => descriptor.name === 'bareflow.attempts');
  const outcomes = Object.fromEntries(
    dataPoints.map(({ attributes: { step, outcome } }) => [step, outcome]),
  );
  expect(outcomes).toMatchObject({
    stuck: 'lost',
    nap: 'lost',
    quick: 'success',
    refuse: 'business',
  });
});
