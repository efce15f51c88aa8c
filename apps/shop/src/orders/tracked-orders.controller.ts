import { Body, Controller, Get, HttpCode, NotFoundException, Param, Put } from '@nestjs/common';
import { UseFilters } from '@nestjs/common';
import { FlowExceptionFilter } from 'bareflow';
import { FlowRuns } from 'bareflow/durable';
import { runIdOf } from './order.js';

@Controller('tracked-orders/:orderId')
@UseFilters(FlowExceptionFilter)
export class TrackedOrdersController {
  constructor(private readonly runs: FlowRuns) {}

  /** Answers once the order is on disk. Sending it again does not order twice. */
  @Put()
  @HttpCode(202)
  async place(@Param('orderId') orderId: string, @Body() order: object) {
    await this.runs.start('tracked-order', order, { runId: runIdOf(orderId) });
    return { orderId };
  }

  @Get()
  async read(@Param('orderId') orderId: string) {
    const run = await this.runs.get(runIdOf(orderId));
    if (!run) throw new NotFoundException(`There is no order ${JSON.stringify(orderId)}`);
    const { runId, status, waitingFor, error } = run;
    return {
      orderId,
      status,
      waitingFor: waitingFor.flatMap(({ signal }) => signal ?? []),
      // Any other kind of error is for the shop's staff.
      refusal: error?.kind === 'business' ? error.message : undefined,
      output: status === 'completed' ? (await this.runs.result(runId)).output : undefined,
    };
  }
}
