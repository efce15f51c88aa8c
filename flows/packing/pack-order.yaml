name: pack-order
description: Finds boxes for an order by a contest of three strategies.
evaluator: path

inputSchema:
  type: object
  required: [lines]
  properties:
    lines:
      type: array
      minItems: 1
      maxItems: 10
      items:
        type: object
        required: [sku, quantity]
        additionalProperties: false
        properties:
          sku: { enum: [tea, mug, teapot] }
          quantity: { type: integer, minimum: 1, maximum: 50 }

steps:
  - name: compete
    module: contest
    operation: packing
    input: { task: { lines: '${lines}' } }
    output:
      executionId: ${executionId}
      strategy: ${bestTeamId}
      score: ${bestScore}
      boxes: ${bestSubmission}

output:
  executionId: ${executionId}
  strategy: ${strategy}
  score: ${score}
  boxes: ${boxes}
