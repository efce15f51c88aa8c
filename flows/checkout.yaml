name: checkout
description: Prices an order, reserves its stock, charges the card, ships and confirms.
sensitive: [card, email]

inputSchema:
  type: object
  required: [email, card, lines]
  properties:
    email: { type: string, maxLength: 254, format: email }
    card: { enum: [good, flaky, declined, offline] }
    country: { type: [string, 'null'], pattern: '^[A-Z]{2}$' }
    lines:
      type: array
      minItems: 1
      maxItems: 50
      items:
        type: object
        required: [sku, quantity]
        additionalProperties: false
        properties:
          sku: { type: string, maxLength: 40 }
          quantity: { type: integer, minimum: 1, maximum: 1000 }

steps:
  - name: price
    module: catalog
    operation: price
    input: { lines: '${lines}' }
    output: { totalCents: '${totalCents}' }

  - name: reserve
    module: stock
    operation: reserve
    input: { lines: '${lines}' }
    output: { reservationId: '${reservationId}' }
    compensate:
      module: stock
      operation: release
      whenUnknown: true
      retry: { maxAttempts: 5, delay: 100ms, multiplier: 2 }
      timeout: 5s

  - name: charge
    description: An outage is retried. A declined card is a business error, so it is not.
    module: payments
    operation: charge
    input: { card: '${card}', amountCents: '${totalCents}' }
    output: { chargeId: '${chargeId}' }
    timeout: 5s
    retry: { maxAttempts: 3, delay: 100ms }
    compensate:
      module: payments
      operation: refund
      # The card may have been charged even if no answer came.
      whenUnknown: true
      retry: { maxAttempts: 5, delay: 100ms, multiplier: 2 }
      timeout: 5s

  - name: ship
    description: The point of no return. Only a refusal refunds the charge and releases the stock.
    module: shipping
    operation: book
    input: { country: '${country}' }
    output: { parcelId: '${parcelId}' }
    timeout: 5s
    retry: { maxAttempts: 3, delay: 100ms }
    commit: true

  - name: notify
    description: The customer has paid, so a mail that bounces must not fail the order.
    module: notifications
    operation: confirm
    input: { email: '${email}', totalCents: '${totalCents}' }
    output: { notified: true }
    onError:
      action: CONTINUE
      output: { notified: false }

output:
  totalCents: ${totalCents}
  chargeId: ${chargeId}
  parcelId: ${parcelId}
  notified: ${notified}
