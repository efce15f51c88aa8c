name: import
concurrency:
  - { key: '${tenant}', limit: 2 }
  - { key: '${source}', limit: 1, holdWhileWaiting: true }
steps:
  - name: read
    module: tenants
    operation: work
    input: { millis: '${millis}', meets: '${meets}' }
    output: { read: '${callId}' }
  - { name: save, run: { flow: save }, input: { of: '${id}' } }
  - { name: notify, run: { flow: save, wait: false }, input: { of: '${notice}' } }
  - name: finish
    module: tenants
    operation: work
    input: { millis: '${millis}' }
    output: { finish: '${callId}' }
output: { read: '${read}', finish: '${finish}' }
