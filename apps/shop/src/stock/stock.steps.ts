import type { OnModuleInit } from '@nestjs/common';
import { BusinessException, Operation, StepModule, type StepCall } from 'bareflow';
import { PRODUCTS } from '../catalog/products.js';
import { ShopDatabase } from '../database/shop-database.js';
import type { OrderLine } from '../orders/order.js';

@StepModule('stock')
export class StockSteps implements OnModuleInit {
  constructor(private readonly database: ShopDatabase) {}

  /** Each start fills the shelves, so that the example never sells out for good. */
  onModuleInit(): void {
    for (const { sku, fullStock } of PRODUCTS) {
      this.database.run('REPLACE INTO stock (sku, available) VALUES (?, ?)', sku, fullStock);
    }
  }

  /** Takes all the lines or none. */
  @Operation()
  reserve({ lines }: { lines: readonly OrderLine[] }, call: StepCall) {
    this.database.transaction(() => {
      const isNew = this.database.run(
        'INSERT INTO reservations (key, orderId, lines) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
        call.idempotencyKey,
        call.runId,
        JSON.stringify(lines),
      );
      if (isNew) for (const line of lines) this.take(line);
    });
    return { reservationId: call.idempotencyKey };
  }

  private take({ sku, quantity }: OrderLine): void {
    const taken = this.database.run(
      'UPDATE stock SET available = available - ? WHERE sku = ? AND available >= ?',
      quantity,
      sku,
      quantity,
    );
    if (taken) return;
    throw new BusinessException(`There are not ${quantity} of ${JSON.stringify(sku)} in stock.`, {
      code: 'OUT_OF_STOCK',
      details: { sku, quantity },
    });
  }
}
