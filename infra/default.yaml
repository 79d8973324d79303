# What `npm start` runs when it is given no topology. It needs no other server.
sources:
  - name: otlp-in
    type: otlp
    spec:
      cors: { origins: ["http://localhost:*", "http://127.0.0.1:*"] }
      on_disconnect: deliver

streams:
  - name: main
    source: otlp-in
    stages:
      - name: no-debug-logs
        type: cel_filter
        spec:
          logs: record.severity_number == 0 || record.severity_number >= 9
      - name: batch
        type: batch
        spec: { timeout: 200ms }
    sinks:
      - name: console
        type: debug
