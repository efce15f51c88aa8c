import { Operation, StepModule, SystemException, type StepCall } from 'bareflow';
import { ShopDatabase } from '../database/shop-database.js';

/** Mail is simulated: it goes into a table, and an address that ends in `.invalid` bounces. */
@StepModule('notifications')
export class NotificationSteps {
  constructor(private readonly database: ShopDatabase) {}

  @Operation()
  confirm({ email, totalCents }: { email: string; totalCents: number }, call: StepCall): void {
    if (email.endsWith('.invalid')) {
      throw new SystemException('The simulated mail bounced', { code: 'MAIL_BOUNCED' });
    }
    this.database.run(
      'INSERT INTO outbox (key, recipient, text) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
      call.idempotencyKey,
      email,
      `Thank you for order ${call.runId}. You paid $${(totalCents / 100).toFixed(2)}.`,
    );
  }
}
