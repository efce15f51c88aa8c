name: tracked-order
description: Checks an order out, then waits up to two weeks for the courier's webhook.
sensitive: [card, email]

# As in checkout, so that a bad order is refused before a run is stored.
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
  - name: checkout
    flow: checkout
    input: { email: '${email}', card: '${card}', country: '${country}', lines: '${lines}' }
    output: { totalCents: '${totalCents}', parcelId: '${parcelId}' }

  - name: delivery
    description: The parcel has left, so silence from the courier does not fail the order.
    waitFor: { signal: delivered }
    timeout: 14d
    output: { delivered: true, signedBy: '${signedBy}' }
    onError:
      action: CONTINUE
      output: { delivered: false, signedBy: null }

output:
  totalCents: ${totalCents}
  parcelId: ${parcelId}
  delivered: ${delivered}
  signedBy: ${signedBy}
