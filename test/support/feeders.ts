/** What feeds each type of source in `test/e2e/contract-sources.test.ts`. A new source adds its line at the end. */
import { startNats } from './nats-server.ts';
import { encode } from './oracle.ts';
import { log, logs } from './telemetry.ts';

/** What a sender makes of the source's answer. */
export type Verdict = 'accepted' | 'try again' | 'give up';

export interface Feeder {
  readonly spec: object;
  /** Log records with these bodies, in the source's own format. */
  encode(bodies: string[]): Uint8Array | string;
  /** Resolves with the first answer to the message. `url` is Weir's. */
  send(message: Uint8Array | string, url: string): Promise<Verdict>;
  /** After `try again`, the message comes back without the test's doing. */
  readonly redelivers?: boolean;
  close?(): unknown;
}

interface Protocol {
  readonly path: string;
  readonly contentType: string;
  readonly accepted: number;
  /** The statuses after which the protocol's clients drop a message. */
  readonly final: readonly number[];
}

/** A status that the protocol's clients would take the wrong way throws. */
const overHttp = ({ path, contentType, accepted, final }: Protocol, encode: Feeder['encode']): Feeder => ({
  spec: {},
  encode,
  async send(body, url) {
    const response = await fetch(url + path, { method: 'POST', headers: { 'content-type': contentType }, body });
    const text = await response.text();
    if (response.status === accepted) return 'accepted';
    if (response.status === 503 && response.headers.has('retry-after')) return 'try again';
    if (final.includes(response.status) && text !== '') return 'give up';
    throw new Error(`unexpected answer ${response.status}: ${text}`);
  },
});

const protobuf = (bodies: string[]) => encode('logs', logs(bodies.map((body) => log(body))));
const jsonArray = (bodies: string[]) => JSON.stringify(bodies.map((message) => ({ message })));

const OTLP = { path: '/v1/logs', contentType: 'application/x-protobuf', accepted: 200, final: [400, 422] };
const PLAIN = { path: '/http', contentType: 'application/json', accepted: 200, final: [400, 422] };
const AGENT = { path: '/api/v2/logs', contentType: 'application/json', accepted: 202, final: [400] };

const ACKNOWLEDGEMENTS: Record<string, Verdict> = {
  '': 'accepted',
  '+ACK': 'accepted',
  '-NAK': 'try again',
  '+TERM': 'give up',
};

/** The source answers a message on a subject that holds its sequence number, where anyone may listen. */
async function jetStream(): Promise<Feeder> {
  const nats = await startNats();
  await (await nats.manager()).streams.add({ name: 'telemetry', subjects: ['telemetry.>'] });
  const waiting: ((verdict: Verdict) => void)[] = [];
  const connection = await nats.connection();
  connection.subscribe('$JS.ACK.>', {
    callback(_, message) {
      const verdict = ACKNOWLEDGEMENTS[message.string().split(' ')[0]];
      if (verdict) waiting[Number(message.subject.split('.').at(-4)) - 1]?.(verdict);
    },
  });
  return {
    spec: { url: nats.url, stream: 'telemetry', signal: 'logs', workers: 32 },
    encode: protobuf,
    send: (message) =>
      new Promise((resolve) => {
        waiting.push(resolve);
        connection.publish('telemetry.logs', message);
      }),
    redelivers: true,
    close: () => nats.close(),
  };
}

export const FEEDERS: Record<string, () => Feeder | Promise<Feeder>> = {
  otlp: () => overHttp(OTLP, protobuf),
  http: () => overHttp(PLAIN, jsonArray),
  datadog_agent: () => overHttp(AGENT, jsonArray),
  nats: jetStream,
};
