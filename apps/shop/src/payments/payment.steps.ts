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
      throw new BusinessException('The simulated payment provider refused the card.', {
        code: 'CARD_DECLINED',
      });
    }
    this.record(call.idempotencyKey, call.runId, answer.chargeId, amountCents);
    return { chargeId: answer.chargeId };
  }

  /** `call.undoes` is the charge's key, which finds it even if its answer never came. */
  @Operation()
  async refund(_input: object, call: StepCall): Promise<void> {
    const charge = await this.provider.refund(call.undoes!);
    if (!charge) return;
    // The ledger lacks a charge whose answer was lost.
    this.record(call.undoes!, call.runId, charge.chargeId, charge.amountCents);
    this.record(call.idempotencyKey, call.runId, charge.chargeId, -charge.amountCents);
  }

  private record(key: string, orderId: string, chargeId: string, amountCents: number): void {
    this.database.run(
      'INSERT INTO ledger (key, orderId, chargeId, amountCents) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING',
      key,
      orderId,
      chargeId,
      amountCents,
    );
  }
}
