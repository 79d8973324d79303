# Between the Datadog Agent and Datadog: debug logs are dropped, personal data is removed from the other logs, and
# everything else goes on with the same meaning. docs/datadog.md shows how to point the Agent here.

sources:
  - name: agents
    type: datadog_agent
    spec:
      keys:
        # The Agent sends its own API key, so Weir takes that one.
        - { name: fleet, key: "${env:DD_API_KEY}" }

streams:
  - name: to-datadog
    source: agents
    stages:
      - name: no-debug
        type: drop
        when: { logs: "record.severity_number > 0 && record.severity_number < 9" }
      - name: scrub
        type: redact
        when: { logs: "true" }
        spec: { patterns: [email, credit_card] }
    sinks:
      - name: datadog
        type: datadog
        spec:
          site: ${env:DD_SITE:-datadoghq.com}
          api_key: ${env:DD_API_KEY}
