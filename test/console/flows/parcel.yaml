name: parcel
steps:
  - name: delivery
    waitFor: { signal: delivered, key: '${parcelId}' }
    output: { signedBy: '${signedBy}' }
output: { signedBy: '${signedBy}' }
