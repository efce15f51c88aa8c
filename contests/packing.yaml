contest: packing
description: Packs an order into boxes in three ways, and keeps the best.

teams:
  - { id: next-fit, name: As it comes, flow: pack-next-fit }
  - { id: largest-first, name: Largest first, flow: pack-largest-first }
  - { id: fullest-box, name: Fullest box, flow: pack-fullest-box }

rounds: { min: 2, max: 4, targetScore: 98, minGain: 0.5 }
teamTimeoutMillis: 10000

metrics:
  - { name: cost, weight: 2, module: packing, operation: scoreCost }
  - { name: waste, weight: 1, module: packing, operation: scoreWaste }
