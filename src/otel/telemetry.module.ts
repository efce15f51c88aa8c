import { Module, type DynamicModule } from '@nestjs/common';
import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import { refuseUnknownOptions } from '../../libs/platform/src/internal.js';
import { OptionalPeer } from '../../libs/runtime/src/internal.js';
import { FlowHooks } from '../module/hooks.js';
import { FlowMetrics } from './metrics.js';
import { FlowSpans, type OtelApi } from './spans.js';

export interface FlowTelemetryOptions {
  /** Default: the global one. */
  readonly tracerProvider?: TracerProvider;
  /** Default: the global one, which has to be registered before the app is created. */
  readonly meterProvider?: MeterProvider;
}

const TELEMETRY = Symbol('bareflow telemetry');
const SCOPE = 'bareflow';

async function loadApi(): Promise<OtelApi> {
  const peer = new OptionalPeer('@opentelemetry/api', 'bareflow/otel');
  try {
    peer.checkVersion();
    // Not `accept`: this package's default export is only a part of it.
    return await import('@opentelemetry/api');
  } catch (error) {
    throw peer.explain(error);
  }
}

async function connect(hooks: FlowHooks | undefined, options: FlowTelemetryOptions): Promise<true> {
  if (!hooks)
    throw new Error('FlowTelemetryModule needs BareFlowModule.forRoot() in the root module');
  const api = await loadApi();
  const { tracerProvider = api.trace, meterProvider = api.metrics } = options;

  const spans = new FlowSpans(api, tracerProvider.getTracer(SCOPE));
  hooks.addListener(spans);
  hooks.addListener(new FlowMetrics(meterProvider.getMeter(SCOPE)));
  hooks.wrapInvoker((inner) => spans.wrap(inner));
  hooks.baggageFor = (flowName) => spans.baggageFor(flowName);
  return true;
}

/** Reports runs and attempts to OpenTelemetry, as spans and metrics. */
@Module({})
export class FlowTelemetryModule {
  static forRoot(options: FlowTelemetryOptions = {}): DynamicModule {
    refuseUnknownOptions('FlowTelemetryModule.forRoot', options, [
      'tracerProvider',
      'meterProvider',
    ]);
    const inject = [{ token: FlowHooks, optional: true }];
    const useFactory = (hooks: FlowHooks | undefined) => connect(hooks, options);
    return { module: FlowTelemetryModule, providers: [{ provide: TELEMETRY, inject, useFactory }] };
  }
}
