import type { TestCard } from '../payments/simulated-payment-provider.js';

export interface OrderLine {
  readonly sku: string;
  readonly quantity: number;
}

/** The flows' `inputSchema` checks this shape. */
export interface Order {
  readonly email: string;
  readonly card: TestCard;
  readonly country?: string;
  readonly lines: readonly OrderLine[];
}

// Clients choose a tracked order's id. The prefix keeps them away from the shop's other runs.
const PREFIX = 'order-';
export const runIdOf = (orderId: string): string => PREFIX + orderId;
export const orderIdOf = (runId: string): string => runId.slice(PREFIX.length);
