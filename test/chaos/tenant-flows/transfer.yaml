name: transfer
steps:
  - name: move
    module: tenants
    operation: transfer
    retry: { maxAttempts: 20, delayMillis: 100 }
    input: { driver: '${driver}', from: '${from}', to: '${to}', cents: '${cents}' }
    output: { entry: '${entry}' }
output: { entry: '${entry}' }
