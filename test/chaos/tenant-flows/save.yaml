name: save
steps:
  - { name: child, module: tenants, operation: work, input: { millis: 10, of: '${of}' } }
