import protobuf from 'protobufjs';
import { encode } from './oracle.ts';

const { root } = protobuf.parse(`syntax = "proto3";
  message Note { int32 number = 1; string text = 2; }
  message Accepted { Note partial = 1; }`);

/** An OTLP answer in either encoding, as `{ status, headers, message, rejected }`. */
export async function readAnswer(response: Response) {
  const { status, headers } = response;
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (headers.get('content-type') === 'application/x-protobuf') {
    const note =
      status === 200 ? root.lookupType('Accepted').decode(bytes).partial : root.lookupType('Note').decode(bytes);
    return { status, headers, message: note?.text ?? '', rejected: status === 200 ? (note?.number ?? 0) : 0 };
  }
  const json = bytes.length > 0 ? JSON.parse(new TextDecoder().decode(bytes)) : {};
  const { errorMessage, ...count } = json.partialSuccess ?? {};
  return {
    status,
    headers,
    message: json.message ?? errorMessage ?? '',
    rejected: Number(Object.values(count)[0] ?? 0),
  };
}

/** `post(signal, data, { path, headers, signal })` sends protobuf through `send` and reads the answer. `path` is the source's prefix. */
export const poster =
  (send: (path: string, init: RequestInit) => Promise<Response>) =>
  async (signal, data, { path = '', headers = {}, ...init } = {}) =>
    readAnswer(
      await send(`${path}/v1/${signal}`, {
        method: 'POST',
        body: data instanceof Uint8Array ? data : encode(signal, data),
        headers: { 'content-type': 'application/x-protobuf', ...headers },
        ...init,
      }),
    );

/** A topology as text, from text, from an object, or from one stream's fields, which get a source named `otlp-in`. */
export function topologyText(topology): string {
  if (typeof topology === 'string') return topology;
  if (topology.streams) return JSON.stringify(topology, null, 1);
  const { spec, destinations, ...stream } = topology;
  return topologyText({
    sources: [{ name: 'otlp-in', type: 'otlp', spec }],
    destinations,
    streams: [{ name: 'main', source: 'otlp-in', ...stream }],
  });
}
