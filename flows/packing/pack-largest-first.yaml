name: pack-largest-first
description: Puts each item, largest first, into the first box that has room.

inputSchema:
  type: object
  required: [task, history]
  properties: { task: {}, round: {}, history: {}, standings: {} }

steps:
  - name: pack
    module: packing
    operation: largestFirst
    input: { task: '${task}', history: '${history}' }
    output: { boxes: '${boxes}' }

output:
  submission: ${boxes}
