tests:
  - name: logs of a named service are stored
    input:
      logs: [{ body: started, resource: { service.name: checkout } }]
    expect:
      jetstream:
        logs: [{ body: started }]

  - name: logs without a service are refused
    input:
      logs: [{ body: started }]
    outcome: reject
