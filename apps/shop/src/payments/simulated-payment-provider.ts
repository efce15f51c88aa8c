import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { ShopDatabase } from '../database/shop-database.js';
import { ShopSettings } from '../settings.js';

/**
 * - `good` is approved, though now and then the first answer is lost.
 * - `flaky` is approved, and the first answer is always lost.
 * - `declined` is refused.
 * - `offline` never reaches the provider.
 */
export type TestCard = 'good' | 'flaky' | 'declined' | 'offline';

export type ChargeAnswer = { approved: true; chargeId: string } | { approved: false };

/** Stands in for a payment provider's client. No money moves. */
@Injectable()
export class SimulatedPaymentProvider {
  constructor(
    private readonly database: ShopDatabase,
    private readonly settings: ShopSettings,
  ) {}

  /** Like a real provider, it answers a key that it has seen with the charge that it made then. */
  async charge(card: TestCard, amountCents: number, key: string): Promise<ChargeAnswer> {
    if (card === 'offline') throw new Error('The simulated payment provider is unreachable');
    if (card === 'declined') return { approved: false };

    const [earlier] = this.database.all<{ chargeId: string }>(
      'SELECT chargeId FROM simulated_charges WHERE key = ?',
      key,
    );
    if (earlier) return { approved: true, chargeId: earlier.chargeId };

    const chargeId = `sim_${randomUUID().slice(-12)}`;
    this.database.run(
      'INSERT INTO simulated_charges (key, chargeId, amountCents) VALUES (?, ?, ?)',
      key,
      chargeId,
      amountCents,
    );
    // The failure that makes retries dangerous: the card is charged and the caller cannot know.
    if (card === 'flaky' || Math.random() < this.settings.failureRate) {
      throw new Error('The simulated payment provider did not answer');
    }
    return { approved: true, chargeId };
  }

  /** Refunds, at most once, the charge that was made under this key. There may be none. */
  async refund(chargeKey: string) {
    const [charge] = this.database.all<{ chargeId: string; amountCents: number }>(
      'SELECT chargeId, amountCents FROM simulated_charges WHERE key = ?',
      chargeKey,
    );
    if (charge)
      this.database.run('INSERT OR IGNORE INTO simulated_refunds VALUES (?)', charge.chargeId);
    return charge;
  }
}
