import { BusinessException, Operation, StepModule, type StepCall } from 'bareflow';
import { ShopDatabase } from '../database/shop-database.js';
import type { OrderLine } from '../orders/order.js';

@StepModule('stock')
export class StockSteps {
  constructor(private readonly database: ShopDatabase) {}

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

  /** Finds the reservation by the key of the call that it undoes, and does nothing without one. */
  @Operation()
  release(_input: object, call: StepCall): void {
    this.database.transaction(() => {
      const key = call.undoes!;
      const [held] = this.database.all<{ lines: string }>(
        'SELECT lines FROM reservations WHERE key = ?',
        key,
      );
      if (!held || !this.database.run('INSERT OR IGNORE INTO releases VALUES (?)', key)) return;
      for (const { sku, quantity } of JSON.parse(held.lines) as OrderLine[]) {
        this.database.run(
          'UPDATE stock SET available = available + ? WHERE sku = ?',
          quantity,
          sku,
        );
      }
    });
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
