# Routes on an attribute that the destinations are not to get. A route is tested on its parent's output, so each
# branch takes its records first and deletes the attribute afterwards.
sources:
  - name: http-in
    type: http
    spec: { keys: [{ name: shippers, key: "${env:INGEST_KEY}" }] }

streams:
  - name: files
    source: http-in
    routes:
      application-logs: attributes.get_attr('file_name') == 'application.log'
    stages:
      - name: clean-application
        type: transform
        from: http-in
        route: application-logs
        spec: &clean { steps: [{ delete: attributes.file_name }] }
      - { name: clean-rest, type: transform, from: http-in, route: _default, spec: *clean }
    sinks:
      - name: application
        type: opensearch
        from: clean-application
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: application_logs }
      - name: rest
        type: opensearch
        from: clean-rest
        spec: { hosts: ["${env:OPENSEARCH_URL}"], index: other_logs }
