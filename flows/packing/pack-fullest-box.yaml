name: pack-fullest-box
description: Fills one box at a time with the items that leave it least empty.

inputSchema:
  type: object
  required: [task, history]
  properties: { task: {}, round: {}, history: {}, standings: {} }

steps:
  - name: pack
    module: packing
    operation: fullestBox
    input: { task: '${task}', history: '${history}' }
    output: { boxes: '${boxes}' }

output:
  submission: ${boxes}
