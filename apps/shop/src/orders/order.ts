import { Ajv, type ErrorObject } from 'ajv';
import { BusinessException } from 'bareflow';
import { TEST_CARDS, type TestCard } from '../payments/simulated-payment-provider.js';

export interface OrderLine {
  readonly sku: string;
  readonly quantity: number;
}

export interface Order {
  readonly email: string;
  readonly card: TestCard;
  readonly lines: readonly OrderLine[];
}

const isOrder = new Ajv({ allErrors: true }).compile<Order>({
  type: 'object',
  required: ['email', 'card', 'lines'],
  // Every key of a run's input becomes context, so a client must not be able to add its own.
  additionalProperties: false,
  properties: {
    email: { type: 'string', maxLength: 254, pattern: '^[^@\\s]+@[^@\\s]+$' },
    card: { enum: TEST_CARDS },
    lines: {
      type: 'array',
      minItems: 1,
      maxItems: 50,
      items: {
        type: 'object',
        required: ['sku', 'quantity'],
        additionalProperties: false,
        properties: {
          sku: { type: 'string', maxLength: 40 },
          quantity: { type: 'integer', minimum: 1, maximum: 1000 },
        },
      },
    },
  },
});

export function readOrder(body: unknown): Order {
  if (isOrder(body)) return body;
  const problems = (isOrder.errors ?? []).map(describe).join('; ');
  throw new BusinessException(`Send the order as application/json. Here, ${problems}.`, {
    code: 'INVALID_INPUT',
  });
}

function describe({ instancePath, keyword, message, params }: ErrorObject): string {
  const place = `order${instancePath}`;
  if (keyword === 'enum') return `${place} must be one of ${params.allowedValues.join(', ')}`;
  if (keyword === 'additionalProperties') {
    return `${place} has the unknown key ${JSON.stringify(params.additionalProperty)}`;
  }
  return `${place} ${message}`;
}
