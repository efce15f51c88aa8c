name: errand
steps:
  - name: first
    module: provider
    operation: apply
    compensate: { module: provider, operation: apply }
  - name: second
    module: provider
    operation: apply
    input: { millis: '${millis}', deadlyWhile: '${deadlyWhile}' }
    compensate: { module: provider, operation: apply }
  - { name: third, module: provider, operation: apply }
