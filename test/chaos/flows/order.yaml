name: order
steps:
  - name: charge
    module: provider
    operation: apply
    input: { millis: '${millis}' }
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
              input: { millis: '${item}' }
              compensate: { module: provider, operation: apply, input: { millis: '${item}' } }
  - { name: pause, sleep: { millis: '${pause}' } }
  - name: approval
    waitFor: { signal: approved }
    output: { approver: '${approver}' }
  - name: ship
    module: provider
    operation: apply
    input: { millis: '${millis}', refuse: '${refuse}' }
output: { approver: '${approver}' }
