name: order
sensitive: [card]
inputSchema:
  type: object
  required: [sku]
  properties:
    sku: { type: string, maxLength: 10 }
    quantity: { type: integer }
    gift: { type: boolean }
    card: { enum: [4242-secret, 5555-secret] }
steps:
  - {
      name: note,
      module: work,
      operation: echo,
      input: { card: '${card}' },
      output: { stage: noted },
    }
  - { name: pay, module: work, operation: held }
  - name: pick
    module: work
    operation: fragile
    input: { sku: '${sku}', quantity: '${quantity}', gift: '${gift}' }
    output: { stage: picked }
    retry: { maxAttempts: 2, delayMillis: 10 }
output: { sku: '${sku}', quantity: '${quantity}', gift: '${gift}' }
