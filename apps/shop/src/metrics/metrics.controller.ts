import type { IncomingMessage, ServerResponse } from 'node:http';
import { Controller, Get, Req, Res } from '@nestjs/common';
import { FlowMetrics } from './flow-metrics.js';
import { Prometheus } from './prometheus.js';

@Controller()
export class MetricsController {
  constructor(
    private readonly counts: FlowMetrics,
    private readonly prometheus: Prometheus,
  ) {}

  @Get('stats')
  stats() {
    return this.counts.snapshot();
  }

  @Get('metrics')
  metrics(@Req() request: IncomingMessage, @Res() response: ServerResponse): void {
    this.prometheus.exporter.getMetricsRequestHandler(request, response);
  }
}
