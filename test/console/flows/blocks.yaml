name: blocks
description: Every kind of step.
steps:
  - name: route
    switch:
      value: ${country}
      cases:
        JP: [{ name: domestic, module: work, operation: echo }]
      default: [{ name: abroad, module: work, operation: echo }]
  - name: both
    parallel:
      - { name: pause, sleep: { millis: 20 } }
      - { name: wrap, when: false, module: work, operation: echo }
  - name: rounds
    repeat:
      while: false
      maxIterations: 3
      steps:
        - { name: import, flow: batch, input: { items: [1, 2] } }
  - name: extras
    steps:
      - name: gift/card
        module: work
        operation: refuse
        input: { message: Not today }
        onError: { action: CONTINUE }
