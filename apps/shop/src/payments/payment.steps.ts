import { BusinessException, Operation, StepModule, type StepCall } from 'bareflow';
import { ShopDatabase } from '../database/shop-database.js';
import { SimulatedPaymentProvider, type TestCard } from './simulated-payment-provider.js';

@StepModule('payments')
export class PaymentSteps {
  constructor(
    private readonly provider: SimulatedPaymentProvider,
    private readonly database: ShopDatabase,
  ) {}

  /** The key is the same on every attempt, so a retry cannot charge the card again. */
  @Operation()
  async charge({ card, amountCents }: { card: TestCard; amountCents: number }, call: StepCall) {
    const answer = await this.provider.charge(card, amountCents, call.idempotencyKey);
    if (!answer.approved) {
      throw new BusinessException('The simulated payment provider declined the card.', {
        code: 'CARD_DECLINED',
      });
    }
    this.database.run(
      'INSERT INTO ledger (key, orderId, chargeId, amountCents) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING',
      call.idempotencyKey,
      call.runId,
      answer.chargeId,
      amountCents,
    );
    return { chargeId: answer.chargeId };
  }
}
