name: pack-next-fit
description: Takes the items as they come, and closes a box when the next does not fit.

inputSchema:
  type: object
  required: [task, history]
  properties: { task: {}, round: {}, history: {}, standings: {} }

steps:
  - name: pack
    module: packing
    operation: nextFit
    input: { task: '${task}', history: '${history}' }
    output: { boxes: '${boxes}' }

output:
  submission: ${boxes}
