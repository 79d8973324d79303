/** The parts of CEL that lean on the platform, in workerd. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { log, logs } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

const CHECKS = {
  hex: "record.trace_id.hex() == 'abababababababababababababababab'",
  base64: "b'hi'.base64() == 'aGk=' && attributes.get_attr('raw') == 'AQI='",
  bytes: "string(bytes('é') + b'!') == 'é!' && bytes('a') < b'b'",
  zones: "timestamp('2030-01-31T12:00:00Z').getHours('Pacific/Auckland') == 1",
  patterns: "'Été 42'.matches(r'^\\pL+ \\d+$') && 'a1'.replace_pattern(r'(\\d)', '<$1>') == 'a<1>'",
  request: "request.headers['x-tenant'] == 'acme' && request.received_at > timestamp('2020-01-01T00:00:00Z')",
  product: 'attributes.all(a, attributes.exists(b, a.key == b.key))',
};

let weir: Awaited<ReturnType<typeof startWeir>>;

beforeAll(async () => {
  weir = await startWeir({
    stages: Object.entries(CHECKS).map(([name, logs]) => ({ name, type: 'cel_filter', spec: { logs } })),
    sinks: [{ name: 'out', type: 'debug' }],
  });
});
afterAll(() => weir?.stop());

function send(body, more = {}) {
  const record = log(body, { raw: Uint8Array.of(1, 2), ...more }, { trace_id: new Uint8Array(16).fill(0xab) });
  return weir.post('logs', logs([record]), { headers: { 'x-tenant': 'acme' } });
}

it('passes a record through functions on bytes, time zones, patterns and the request', async () => {
  expect(await send('through every filter')).toMatchObject({ status: 200 });
  await expect.poll(weir.output, { timeout: 10_000 }).toContain('through every filter');
});

it('answers 422 and names the stage when the cost budget runs out', async () => {
  const answer = await send('', Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`key.${i}`, i])));
  expect(answer).toMatchObject({ status: 422, message: expect.stringMatching(/product.*cost budget/) });
});
