sources:
  - name: otlp-in
    type: otlp
    spec:
      keys: [{ name: apps, key: "${env:INGEST_KEY}" }]

streams:
  - name: main
    source: otlp-in
    stages:
      # A longer batch makes fewer and larger objects.
      - { name: batch, type: batch, spec: { timeout: 2s, max_bytes: 4MB, on_reject: isolate } }
    routes:
      errors: { logs: record.severity_number >= 17, traces: span.status.code == 2 }
      metrics: { metrics: "true" }
    sinks:
      # `weir send` replays what this writes.
      - { name: archive, type: s3, spec: { binding: ARCHIVE } }
      - name: backend
        type: otlp
        routes: [errors, metrics]
        spec:
          url: ${env:BACKEND_URL}
          headers: { authorization: "Bearer ${env:BACKEND_TOKEN}" }
