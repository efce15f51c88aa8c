import { Body, Controller, Post, UseInterceptors } from '@nestjs/common';
import { FlowTimingInterceptor, RunFlow } from 'bareflow';

@Controller('orders')
@UseInterceptors(FlowTimingInterceptor)
export class OrdersController {
  /** The run's id is the order's id. The flow's `inputSchema` checks the body. */
  @Post()
  @RunFlow('checkout')
  place(@Body() body: unknown) {
    return body;
  }
}
