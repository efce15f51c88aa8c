import { Module, type DynamicModule } from '@nestjs/common';
import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import { refuseUnknownOptions } from '../../libs/platform/src/internal.js';
import { loadPeer } from '../../libs/runtime/src/internal.js';
import { FlowHooks } from '../module/hooks.js';

export interface FlowTelemetryOptions {
  /** Default: the global one. */
  readonly tracerProvider?: TracerProvider;
  /** Default: the global one, which has to be registered before the app is created. */
  readonly meterProvider?: MeterProvider;
}

const TELEMETRY = Symbol('bareflow telemetry');
const SCOPE = 'bareflow';

async function connect(hooks: FlowHooks | undefined, options: FlowTelemetryOptions): Promise<true> {
  if (!hooks)
    throw new Error('FlowTelemetryModule needs BareFlowModule.forRoot() in the root module');
  const api = await loadPeer(
    '@opentelemetry/api',
    'bareflow/otel',
    () => import('@opentelemetry/api'),
  );
  const { FlowSpans } = await import('./spans.js');
  const { FlowMetrics } = await import('./metrics.js');
  const { tracerProvider = api.trace, meterProvider = api.metrics } = options;

  const spans = new FlowSpans(tracerProvider.getTracer(SCOPE));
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
