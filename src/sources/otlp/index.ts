import { type Exchange, Refusal, type Reply } from '../../endpoint/dialect.ts';
import { endpointSource } from '../../endpoint/index.ts';
import type { Decoded } from '../../otlp/decoded.ts';
import { decodeJson } from '../../otlp/json/decode.ts';
import { Malformed } from '../../otlp/limits.ts';
import { decodeProtobuf } from '../../otlp/protobuf.ts';
import type { Signal } from '../../otlp/schema.ts';
import { shorten } from '../../util/text.ts';
import { accepted, type Format, refused } from './answers.ts';

/** `undefined` where the label says nothing about the format, and the body has to. */
const FORMATS = new Map<string, Format | undefined>([
  ['application/x-protobuf', 'protobuf'],
  ['application/protobuf', 'protobuf'],
  ['application/json', 'json'],
  ['text/plain', 'json'],
  ['', undefined],
]);

/** Protobuf starts with 0x0a, which is also a line feed, so `0a 7b` may be either. */
const mayBeJson = (body: Uint8Array): boolean => /^\s*\{/.test(new TextDecoder().decode(body.subarray(0, 256)));

class OtlpExchange implements Exchange {
  private readonly label: string;
  private format: Format | undefined;

  constructor(
    private readonly signal: Signal,
    request: Request,
  ) {
    const header = request.headers.get('content-type') ?? '';
    this.label = FORMATS.has(header) ? header : header.split(/[;,]/)[0].trim().toLowerCase();
    this.format = FORMATS.get(this.label);
  }

  expect(): void {
    if (FORMATS.has(this.label)) return;
    throw new Refusal(
      415,
      `the content type "${shorten(this.label, 80)}" is not supported; use application/x-protobuf or application/json`,
    );
  }

  decode(body: Uint8Array): Decoded[] {
    const { signal } = this;
    if (this.format === undefined) {
      this.format = mayBeJson(body) ? 'json' : 'protobuf';
      if (this.format === 'json' && body[0] === 0x0a) return [this.either(body)];
    }
    return [this.format === 'json' && body.length > 0 ? decodeJson(signal, body, true) : decodeProtobuf(signal, body)];
  }

  private either(body: Uint8Array): Decoded {
    try {
      return decodeJson(this.signal, body);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      this.format = 'protobuf';
      return decodeProtobuf(this.signal, body);
    }
  }

  accept(leftOut: number, warnings: readonly string[]): Reply {
    return accepted(this.format ?? 'json', this.signal, leftOut, warnings);
  }

  refuse(status: number, message: string): Reply {
    return refused(this.format ?? 'json', status, message);
  }
}

export default endpointSource<{ signal: Signal }>({
  summary: 'Takes OTLP over HTTP, as protobuf or JSON.',
  defaultPath: '',
  routes: { '/v1/logs': { signal: 'logs' }, '/v1/metrics': { signal: 'metrics' }, '/v1/traces': { signal: 'traces' } },
  open: (route, request) => new OtlpExchange(route?.signal ?? 'logs', request),
});
