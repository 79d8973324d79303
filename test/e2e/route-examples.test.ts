import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fromPackage } from '../../src/cli/package-root.ts';
import { runTopology } from '../support/pipeline.ts';

async function run(example, lines) {
  const env = { INGEST_KEY: 'the-key', OPENSEARCH_URL: 'https://search.example' };
  const weir = await runTopology(readFileSync(fromPackage(`infra/examples/${example}.yaml`), 'utf8'), {
    env,
    captureAll: true,
  });
  const headers = { 'x-api-key': 'the-key', 'content-type': 'application/json' };
  expect((await weir.fetch('/http', { method: 'POST', headers, body: JSON.stringify(lines) })).status).toBe(200);
  return weir;
}

test('each kind of log reaches its own index, and all reach the third', async () => {
  const weir = await run(
    'route-by-type',
    ['application', 'apache', 'audit'].map((log_type) => ({ message: log_type, log_type })),
  );
  expect(['application', 'http', 'all'].map(weir.labels)).toEqual([
    ['application'],
    ['apache'],
    ['application', 'apache', 'audit'],
  ]);
});

test('a server error reaches both of the sinks that share its route', async () => {
  const weir = await run(
    'route-by-status',
    [200, 404, '503'].map((status_code) => ({ message: `${status_code}`, status_code })),
  );
  expect(['non-success', 'errors', 'rest'].map(weir.labels)).toEqual([['404', '503'], ['503'], ['200']]);
});

test('records are routed on an attribute that no sink gets', async () => {
  const weir = await run(
    'route-then-delete',
    ['application.log', 'http.log'].map((file_name, i) => ({ message: `${i}`, file_name })),
  );
  expect(
    ['application', 'rest'].map((sink) =>
      weir.records(sink).map(({ record }) => [record.body.string_value, record.attributes]),
    ),
  ).toEqual([[['0', undefined]], [['1', undefined]]]);
});
