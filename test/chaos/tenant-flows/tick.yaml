name: tick
schedules:
  - { name: each-second, cron: '* * * * * *', tickAs: tick, overlap: allow, missed: all }
steps:
  - { name: tick, module: tenants, operation: work, input: { millis: 10, of: '${tick}' } }
