name: fetch
steps:
  - name: request
    module: tenants
    operation: request
    rateLimit: { name: crm, limit: 10, per: 1s }
    retry: { maxAttempts: 50 }
