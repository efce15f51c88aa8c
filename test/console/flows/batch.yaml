name: batch
steps:
  - name: lines
    forEach:
      items: ${items}
      steps:
        - { name: save, module: work, operation: echo, input: { line: '${item}' } }
