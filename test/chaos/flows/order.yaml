name: order
steps:
  - name: charge
    module: provider
    operation: apply
    input: { millis: '${millis}', receiptLength: '${receiptLength}' }
    output: { receipt: '${receipt}' }
    compensate: { module: provider, operation: apply, input: { millis: '${millis}' } }
  - name: prepare
    parallel:
      - name: invoice
        module: provider
        operation: apply
        input: { millis: '${millis}', failures: '${failures}' }
        retry: { maxAttempts: 3, delayMillis: 50 }
        compensate: { module: provider, operation: apply, input: { millis: '${millis}' } }
      - name: lines
        forEach:
          items: '${lines}'
          concurrency: 2
          steps:
            - name: reserve
              module: provider
              operation: apply
              input:
                millis: '${item}'
                contract: '${contract}'
                receipt: '${receipt}'
              compensate: { module: provider, operation: apply, input: { millis: '${item}' } }
  - { name: pause, sleep: { millis: '${pause}' } }
  - name: approval
    waitFor: { signal: approved }
    # Longer than the test, and shorter than the difference between two clocks.
    timeoutMillis: 600000
    output: { approver: '${approver}' }
  - name: ship
    module: provider
    operation: apply
    input:
      millis: '${millis}'
      refuse: '${refuse}'
      contract: '${contract}'
      receipt: '${receipt}'
output: { approver: '${approver}' }
