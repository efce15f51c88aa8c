import { Controller, Get } from '@nestjs/common';
import { FlowMetrics } from './flow-metrics.js';

@Controller('metrics')
export class MetricsController {
  constructor(private readonly metrics: FlowMetrics) {}

  @Get()
  read() {
    return this.metrics.snapshot();
  }
}
