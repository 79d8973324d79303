import { expect, test } from 'vitest';
import { loadTopology } from '../../test/support/pipeline.ts';
import { graphOf } from './graph.ts';

test('puts filters and routes on the arrows, and references in place of their values', async () => {
  const stream = {
    filter: { logs: "attributes.get_attr('tenant') == '${env:TENANT}'" },
    stages: [{ name: 'quiet', type: 'drop', when: { logs: 'record.severity_number < 9' } }],
    routes: { errors: { logs: 'record.severity_number >= 17' } },
    sinks: [
      { name: 'paid', type: 'capture', route: 'errors' },
      { name: 'rest', type: 'capture', route: '_default', required: false },
    ],
  };
  const { nodes, edges } = graphOf((await loadTopology(stream, { TENANT: 'secret-tenant' })).topology);
  expect(nodes).toMatchObject([
    { id: 'otlp-in', role: 'source', typeName: 'otlp' },
    { id: 'main/', role: 'stream', active: true },
    { id: 'main/quiet', role: 'stage', when: 'logs: record.severity_number < 9' },
    { id: 'main/paid', role: 'sink', required: true },
    { id: 'main/rest', role: 'sink', required: false },
  ]);
  expect(edges).toEqual([
    { from: 'otlp-in', to: 'main/', conditions: [{ text: "logs: attributes.get_attr('tenant') == '${env:TENANT}'" }] },
    { from: 'main/', to: 'main/quiet', conditions: [] },
    {
      from: 'main/quiet',
      to: 'main/paid',
      conditions: [{ route: 'errors', text: 'logs: record.severity_number >= 17' }],
    },
    { from: 'main/quiet', to: 'main/rest', conditions: [{ route: '_default', text: 'no route matches' }] },
  ]);
});
