# The durable path. A client gets its 200 once JetStream has stored the data, and the backend is fed from the stream
# at its own pace, so it can be down for days. `npm run start:durable` runs this with a real nats-server.

sources:
  - name: otlp-in
    type: otlp

  - name: stored
    type: nats
    spec:
      url: ${env:NATS_URL:-nats://127.0.0.1:4222}
      stream: telemetry
      subject: telemetry.*
      durable: backend
      workers: 16
      dead_letter: telemetry.dead.backend

streams:
  - name: store
    source: otlp-in
    stages:
      - { name: batch, type: batch, spec: { timeout: 50ms, max_bytes: 900KB } }
    sinks:
      - name: jetstream
        type: nats
        retry: { max_attempts: 3, backoff: 250ms }
        spec:
          url: ${env:NATS_URL:-nats://127.0.0.1:4222}
          stream: telemetry
          # A message stays until the backend has it. A full stream makes clients retry, and drops nothing.
          stream_config: { retention: workqueue, max_bytes: 1GiB, discard: new }

  - name: forward
    source: stored
    stages:
      - { name: batch, type: batch, spec: { timeout: 100ms, max_bytes: 4MB, on_reject: isolate } }
    sinks:
      - name: backend
        type: otlp
        spec:
          url: ${env:BACKEND_URL:-http://127.0.0.1:4319}
