name: checkout
description: Prices an order, reserves its stock, charges the card and sends a confirmation.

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

  - name: charge
    description: An outage is retried. A declined card is a business error, so it is not.
    module: payments
    operation: charge
    input: { card: '${card}', amountCents: '${totalCents}' }
    output: { chargeId: '${chargeId}' }
    retry: { maxAttempts: 3, delayMillis: 100 }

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
  notified: ${notified}
