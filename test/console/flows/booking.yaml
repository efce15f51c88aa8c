name: booking
steps:
  - { name: hold, module: work, operation: echo, compensate: { module: work, operation: fragile } }
  - { name: confirm, module: work, operation: refuse, input: { message: No room is left } }
