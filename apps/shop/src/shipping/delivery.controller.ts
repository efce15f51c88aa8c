import { BadRequestException, Body, Controller, HttpCode, Post, UseFilters } from '@nestjs/common';
import { Ajv } from 'ajv';
import { FlowExceptionFilter } from 'bareflow';
import { FlowRuns } from 'bareflow/durable';
import { runIdOf } from '../orders/order.js';

interface Delivery {
  readonly eventId: string;
  readonly orderId: string;
  readonly signedBy: string;
}

const ajv = new Ajv({ allErrors: true });
const text = { type: 'string', minLength: 1, maxLength: 100 };
const isDelivery = ajv.compile<Delivery>({
  type: 'object',
  required: ['eventId', 'orderId', 'signedBy'],
  properties: { eventId: text, orderId: text, signedBy: text },
});

/** A real shop would first check the courier's signature on the request. */
@Controller('webhooks/delivery')
@UseFilters(FlowExceptionFilter)
export class DeliveryController {
  constructor(private readonly runs: FlowRuns) {}

  /** Couriers send an event again when unsure. Under its id, it counts once. */
  @Post()
  @HttpCode(204)
  async delivered(@Body() body: unknown): Promise<void> {
    if (!isDelivery(body)) {
      throw new BadRequestException(ajv.errorsText(isDelivery.errors, { dataVar: 'body' }));
    }
    const { orderId, signedBy, eventId } = body;
    await this.runs.signal(runIdOf(orderId), 'delivered', { signedBy }, { id: eventId });
  }
}
