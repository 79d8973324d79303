import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ROOT } from '../../src/otlp/schema.ts';
import { anyChance } from '../fuzz/chance.ts';
import { spellJson } from '../fuzz/json-spellings.ts';
import { mutate } from '../fuzz/mutation.ts';
import { delimited } from '../fuzz/protobuf-spellings.ts';
import { anyData, seeded } from '../support/arbitrary.ts';
import { startBackend } from '../support/backend.ts';
import { decode, encode, flatten } from '../support/oracle.ts';
import { plainValue } from '../support/telemetry.ts';
import { startWeir } from '../support/weir.ts';

let backend: Awaited<ReturnType<typeof startBackend>>;
let weir: Awaited<ReturnType<typeof startWeir>>;

beforeAll(async () => {
  backend = await startBackend();
  weir = await startWeir({
    stages: [{ name: 'secrets', type: 'drop', when: { logs: "attributes.get_attr('level') == 'secret'" } }],
    sinks: [{ name: 'out', type: 'otlp', spec: { url: backend.url } }],
  });
});
beforeEach(() => backend.reset());
afterAll(() => Promise.all([weir?.stop(), backend.close()]));

const postJson = (signal, body) =>
  weir.post(signal, Buffer.from(body), { headers: { 'content-type': 'application/json' } });
const logs = (...records) => `{"resourceLogs":[{"scopeLogs":[{"logRecords":[${records}]}]}]}`;
const delivered = () => backend.records('logs').map(({ record }) => record);
const WHOLE = { status: 200, rejected: 0, message: '' };

describe('small inputs', () => {
  it('keeps every digit of a 64-bit integer', async () => {
    const body = logs('{"timeUnixNano":1766620800123456789}', '{"timeUnixNano":{"low":1,"high":2}}');
    expect(await postJson('logs', body)).toMatchObject(WHOLE);
    expect(delivered()).toEqual([{ time_unix_nano: 1766620800123456789n }, { time_unix_nano: 8589934593n }]);
  });

  it('reads the same id from hex in either case and from base64', async () => {
    const id = Buffer.from('5b8efff798038103d269b633813fc60c', 'hex');
    const forms = [id.toString('hex'), id.toString('hex').toUpperCase(), id.toString('base64')];
    expect(await postJson('logs', logs(...forms.map((form) => `{"traceId":"${form}"}`)))).toMatchObject(WHOLE);
    expect(delivered()).toEqual(Array(3).fill({ trace_id: new Uint8Array(id) }));
  });

  it('empties an unreadable id, with a warning', async () => {
    const answer = await postJson('logs', logs('{"traceId":"undefined","eventName":"kept"}'));
    expect(answer).toMatchObject({ ...WHOLE, message: expect.stringContaining('id that is unreadable') });
    expect(delivered()).toEqual([{ event_name: 'kept' }]);
  });

  it('takes null as unset, and an integer past 64 bits as a double', async () => {
    const answer = await postJson('logs', logs('{"body":{"doubleValue":null}}', '{"body":{"intValue":1e21}}'));
    expect(answer).toMatchObject({ ...WHOLE, message: 'an integer past 64 bits became a double' });
    expect(delivered()).toEqual([{ body: {} }, { body: { double_value: 1e21 } }]);
  });

  it('ends a string that was cut inside an emoji in U+FFFD, on the wire', async () => {
    const cutBytes = Buffer.from('ok 🙂').subarray(0, -1);
    const protobuf = delimited(1, delimited(2, delimited(2, delimited(5, delimited(1, cutBytes)))));
    const json = logs(JSON.stringify({ body: { stringValue: 'ok 🙂'.slice(0, -1) } }));
    const warned = { ...WHOLE, message: 'broken UTF-8 was replaced with U+FFFD' };
    expect([await weir.post('logs', protobuf), await postJson('logs', json)]).toMatchObject([warned, warned]);
    const clean = delimited(1, delimited(2, delimited(2, delimited(5, delimited(1, 'ok \ufffd')))));
    expect(backend.requests.map(({ body }) => new Uint8Array(body))).toEqual([clean, clean]);
  });

  it('delivers the neighbours of an unreadable record, and counts it', async () => {
    const answer = await postJson('logs', logs('{"flags":1}', '{"timeUnixNano":"yesterday"}', '{"flags":3}'));
    expect(answer).toMatchObject({ status: 200, rejected: 1, message: expect.stringContaining('timeUnixNano') });
    expect(delivered()).toEqual([{ flags: 1 }, { flags: 3 }]);
  });

  it('shows a rule the same duplicate attribute that the sink gets', async () => {
    const levels = (...values) =>
      JSON.stringify({ attributes: values.map((stringValue) => ({ key: 'level', value: { stringValue } })) });
    await postJson('logs', logs(levels('public', 'secret'), levels('secret', 'public')));
    expect(delivered().map(({ attributes }) => attributes.map(({ value }) => plainValue(value)))).toEqual([['public']]);
  });

  it('counts the records of another signal, and names their path', async () => {
    const answer = await postJson('traces', logs('{}', '{}'));
    expect(answer).toMatchObject({ status: 200, rejected: 2, message: expect.stringContaining('/v1/logs') });
    expect(backend.requests).toEqual([]);
  });

  it('reads a file that Windows saved as UTF-16', async () => {
    const body = Buffer.from(`\ufeff${logs('{"eventName":"é"}')}\r\n`, 'utf16le');
    expect(await postJson('logs', body)).toMatchObject(WHOLE);
    expect(delivered()).toEqual([{ event_name: 'é' }]);
  });

  it('says where broken JSON breaks', async () => {
    expect(await postJson('logs', '{"resourceLogs":[}')).toMatchObject({
      status: 400,
      message: expect.stringContaining("at byte 17: expected a value, found '}'"),
    });
  });
});

describe('generated inputs', () => {
  it('delivers the same records for any spelling', async () => {
    const property = fc.asyncProperty(anyData, anyChance, async ({ signal, data }, newChance) => {
      backend.reset();
      const answer = await postJson(signal, spellJson(ROOT[signal], data, newChance()));
      expect(answer).toMatchObject({ status: 200, rejected: 0 });
      expect(backend.records(signal)).toEqual(flatten(decode(signal, encode(signal, data))));
    });
    await fc.assert(property, seeded(25));
  });

  it('answers any mutation with 200 or 400', async () => {
    const property = fc.asyncProperty(anyData, anyChance, async ({ signal, data }, newChance) => {
      const chance = newChance();
      const json = await postJson(signal, mutate(spellJson(ROOT[signal], data, chance), chance));
      const protobuf = await weir.post(signal, mutate(encode(signal, data), chance));
      for (const { status } of [json, protobuf]) expect(status).toBeOneOf([200, 400]);
    });
    await fc.assert(property, seeded(40));
  });
});
