import { Body, Controller, Post, UseInterceptors } from '@nestjs/common';
import { FlowTimingInterceptor, RunFlow } from 'bareflow';
import { readOrder } from './order.js';

@Controller('orders')
@UseInterceptors(FlowTimingInterceptor)
export class OrdersController {
  /** The run's id is the order's id. */
  @Post()
  @RunFlow('checkout')
  place(@Body() body: unknown) {
    return readOrder(body);
  }
}
