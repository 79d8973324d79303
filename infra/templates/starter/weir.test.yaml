tests:
  - name: debug logs are dropped, and addresses are redacted
    input:
      logs:
        - { severity_number: 5, body: cache miss }
        - { severity_number: 9, body: order placed by ada@example.com }
    expect:
      console:
        logs:
          - body: order placed by [redacted]
