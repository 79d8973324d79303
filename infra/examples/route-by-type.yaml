# Each kind of log goes to an index of its own, and everything to a third.
sources:
  - name: http-in
    type: http
    spec: { keys: [{ name: shippers, key: "${env:INGEST_KEY}" }] }

streams:
  - name: logs
    source: http-in
    routes:
      application-logs: attributes.get_attr('log_type') == 'application'
      http-logs: attributes.get_attr('log_type') == 'apache'
    sinks:
      - name: application
        type: opensearch
        routes: [application-logs]
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: application_logs }
      - name: http
        type: opensearch
        routes: [http-logs]
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: http_logs }
      - name: all
        type: opensearch
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: all_logs }
