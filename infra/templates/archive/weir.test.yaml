tests:
  - name: everything is archived, and only the error goes to the backend
    input:
      logs:
        - { severity_number: 9, body: order placed }
        - { severity_number: 17, body: payment failed }
    expect:
      archive:
        logs: [{ body: order placed }, { body: payment failed }]
      backend:
        logs: [{ body: payment failed }]
