/** The plain way to do the same work: protobufjs objects, cel-js on them, and encode. It checks and repairs nothing. */
import { gunzipSync } from 'node:zlib';
import { Environment } from '@marcbachmann/cel-js';
import protobuf from 'protobufjs';
import { AnyValue, KeyValue, ROOT } from '../../src/otlp/schema.ts';
import { reflector } from '../support/reflection.ts';

const reflect = reflector((field) => field.jsonName);
const TYPES = { logs: reflect(ROOT.logs), metrics: reflect(ROOT.metrics), traces: reflect(ROOT.traces) };
// protobufjs generates its code on first use, which workerd allows only during start-up.
for (const type of TYPES.logs.root.nestedArray) type.setup().ctor;

const keeps = new Environment()
  .registerType('KeyValue', reflect(KeyValue).ctor)
  .registerType('AnyValue', reflect(AnyValue).ctor)
  .registerVariable('attributes', 'list')
  .parse("attributes.exists(a, a.key == 'customer' && a.value.stringValue == 'A')");
const EMAIL = /[\w.+-]+@[\w-]+(\.[\w-]+)+/g;

/** Each list of records, as its owner and its name. */
function* lists(data) {
  for (const resource of data.resourceLogs ?? data.resourceSpans ?? data.resourceMetrics) {
    for (const scope of resource.scopeLogs ?? resource.scopeSpans ?? resource.scopeMetrics) {
      if (scope.metrics) for (const metric of scope.metrics) yield [metric.sum ?? metric.histogram, 'dataPoints'];
      else yield [scope, scope.spans ? 'spans' : 'logRecords'];
    }
  }
}

function fromJson(type, bytes) {
  const data = JSON.parse(new TextDecoder().decode(bytes));
  for (const [owner, name] of lists(data)) {
    for (const record of owner[name]) {
      for (const id of ['traceId', 'spanId', 'parentSpanId'])
        if (record[id]) record[id] = Uint8Array.fromHex(record[id]);
    }
  }
  return type.fromObject(data);
}

function redact(value) {
  if (value?.stringValue) value.stringValue = value.stringValue.replace(EMAIL, '[redacted]');
}

const JOBS = {
  filter: (records) => records.filter(({ attributes }) => keeps({ attributes })),
  transform(records) {
    for (const { attributes } of records) attributes.push({ key: 'tier', value: { stringValue: 'edge' } });
    return records;
  },
  redact(records) {
    for (const { body, attributes } of records) {
      redact(body);
      for (const { value } of attributes) redact(value);
    }
    return records;
  },
};

export default {
  async fetch(request, env) {
    const signal = request.url.slice(request.url.lastIndexOf('/') + 1);
    const type = TYPES[signal];
    let bytes = new Uint8Array(await request.arrayBuffer());
    if (request.headers.get('content-encoding') === 'gzip') bytes = new Uint8Array(gunzipSync(bytes));
    const json = request.headers.get('content-type') === 'application/json';
    const data = json ? fromJson(type, bytes) : type.decode(new protobuf.Reader(bytes));
    for (const [owner, name] of lists(data)) owner[name] = JOBS[env.JOB](owner[name]);
    const body = type.encode(data, new protobuf.Writer()).finish();
    const response = await fetch(`${env.BACKEND}/v1/${signal}`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-protobuf' },
      body,
    });
    await response.arrayBuffer();
    return new Response(json ? '{}' : null, { status: response.ok ? 200 : 503 });
  },
};

export class WeirObject {}
export class WeirControl {}
