import type { Attributes, Context, Span, Tracer } from '@opentelemetry/api';
import type { DataRecord, FlowError, FlowEvent, StepInvoker } from '../../libs/core/src/index.js';
import type { RunOrigin } from '../../libs/core/src/internal.js';
import { hasLostRace, isRecord, originOf, serialize } from '../../libs/core/src/internal.js';

/** Passed in rather than imported, so that this file loads and bundles without the package. */
export type OtelApi = typeof import('@opentelemetry/api');

/** The spans of a run for as long as it stays in this process. */
interface OpenRun {
  readonly span: Span;
  readonly context: Context;
  /** By path: a step has one attempt, or one compensation, under way at a time. */
  readonly calls: Map<string, Span>;
}

type AttemptEvent = FlowEvent<'StepStart' | 'StepEnd' | 'CompensationStart' | 'CompensationEnd'>;

const runAttributes = ({ flowName, runId }: FlowEvent): Attributes => ({
  'bareflow.flow': flowName,
  'bareflow.run_id': runId,
});

/** An event's error has a scrubbed message and stack, but its real code. No other value reaches a span. */
function markFailed({ SpanStatusCode }: OtelApi, span: Span, error: FlowError): void {
  const { kind, name, message, stack } = error;
  const { code } = serialize(error) as Partial<FlowError>;
  span.setAttributes({ 'bareflow.error.kind': kind, 'error.type': String(code ?? name) });
  span.setStatus({ code: SpanStatusCode.ERROR, message });
  span.recordException({ name, message, stack });
}

function parentOf(api: OtelApi, { baggage }: RunOrigin): Context {
  const { context, createTraceState, ROOT_CONTEXT, trace } = api;
  const stored = baggage?.otel;
  if (!isRecord(stored)) return context.active();
  return trace.setSpanContext(ROOT_CONTEXT, {
    traceId: String(stored.traceId),
    spanId: String(stored.spanId),
    traceFlags: Number(stored.traceFlags),
    traceState: typeof stored.state === 'string' ? createTraceState(stored.state) : undefined,
    isRemote: true,
  });
}

export class FlowSpans {
  readonly #runs = new WeakMap<RunOrigin, OpenRun>();

  constructor(
    private readonly api: OtelApi,
    private readonly tracer: Tracer,
  ) {}

  /** What a durable run stores, so that all its spans are children of the span that started it. */
  baggageFor(flowName: string): DataRecord {
    let parent = this.api.trace.getSpanContext(this.api.context.active());
    if (!parent || !this.api.isSpanContextValid(parent)) {
      const span = this.tracer.startSpan(`start ${flowName}`, { kind: this.api.SpanKind.PRODUCER });
      span.end();
      parent = span.spanContext();
    }
    if (!this.api.isSpanContextValid(parent)) return {};
    const { traceId, spanId, traceFlags, traceState } = parent;
    const state = traceState?.serialize();
    return { otel: { traceId, spanId, traceFlags, ...(state && { state }) } };
  }

  /** Makes the attempt's span the active one, so that the step's own spans nest beneath it. */
  wrap(inner: StepInvoker): StepInvoker {
    return {
      invoke: (module, operation, input, call) => {
        const origin = originOf(call);
        const span = origin && this.#runs.get(origin)?.calls.get(call.path);
        const invoke = () => inner.invoke(module, operation, input, call);
        return span
          ? this.api.context.with(this.api.trace.setSpan(this.api.context.active(), span), invoke)
          : invoke();
      },
    };
  }

  onEvent(event: FlowEvent): void {
    const origin = originOf(event);
    if (!origin) return;
    if (event.type === 'FlowStart' || event.type === 'FlowResumed')
      return this.#open(origin, event);
    const run = this.#runs.get(origin);
    if (!run) return;
    if (event.type === 'StepStart' || event.type === 'CompensationStart') {
      // A wait may end in another process, so its span is made when it ends.
      if (event.module !== null) run.calls.set(event.path, this.#startAttempt(run, event));
    } else if (event.type === 'StepEnd' || event.type === 'CompensationEnd') {
      const span = run.calls.get(event.path) ?? this.#startAttempt(run, event, event.startTime);
      const { error } = event.entry;
      if (hasLostRace(error)) span.setAttribute('bareflow.lost_race', true);
      else if (error) markFailed(this.api, span, error);
      span.end(run.calls.delete(event.path) ? undefined : new Date(event.timestamp));
    } else if (event.type === 'FlowEnd' || event.type === 'FlowSuspended') {
      this.#runs.delete(origin);
      close(this.api, run, event);
    }
  }

  #open(origin: RunOrigin, event: FlowEvent): void {
    const parent = parentOf(this.api, origin);
    const attributes = {
      ...runAttributes(event),
      'bareflow.resumed': event.type === 'FlowResumed',
    };
    const span = this.tracer.startSpan(`flow ${event.flowName}`, { attributes }, parent);
    this.#runs.set(origin, {
      span,
      context: this.api.trace.setSpan(parent, span),
      calls: new Map(),
    });
  }

  #startAttempt(run: OpenRun, event: AttemptEvent, since?: number): Span {
    const { type, stepName, path, module, operation, attempt } = event;
    const attributes = {
      ...runAttributes(event),
      'bareflow.path': path,
      'bareflow.attempt': attempt,
      'bareflow.module': module ?? undefined,
      'bareflow.operation': operation ?? undefined,
    };
    const name = `${type.startsWith('Compensation') ? 'undo' : 'step'} ${stepName}`;
    const startTime = since === undefined ? undefined : new Date(since);
    return this.tracer.startSpan(name, { attributes, startTime }, run.context);
  }
}

function close(
  api: OtelApi,
  { span, calls }: OpenRun,
  event: FlowEvent<'FlowEnd' | 'FlowSuspended'>,
): void {
  for (const call of calls.values()) call.setAttribute('bareflow.cut_off', true).end();
  if (event.type === 'FlowSuspended') span.setAttribute('bareflow.suspended', event.reason);
  else {
    span.setAttribute('bareflow.status', event.status);
    if (event.status === 'failed' && event.error) markFailed(api, span, event.error);
  }
  span.end();
}
