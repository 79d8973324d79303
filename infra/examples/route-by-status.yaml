# Two sinks share a route: every failed request goes to one index, and the server's own faults to a second as well.
sources:
  - name: http-in
    type: http
    spec: { keys: [{ name: shippers, key: "${env:INGEST_KEY}" }] }

streams:
  - name: requests
    source: http-in
    routes:
      4xx_requests: attributes.get_attr('status_code').matches('^4[0-9][0-9]$')
      5xx_requests: attributes.get_attr('status_code').matches('^5[0-9][0-9]$')
    sinks:
      - name: non-success
        type: opensearch
        routes: [4xx_requests, 5xx_requests]
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: non_success_logs }
      - name: errors
        type: opensearch
        route: 5xx_requests
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: error_logs }
      - name: rest
        type: opensearch
        route: _default
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: other_logs }
