/** What each type of sink is tested against in `test/e2e/contract-sinks.test.ts`. A new sink adds its line at the end. */
import { gunzipSync } from 'node:zlib';
import { type Received, type Reply, startBackend } from './backend.ts';
import { API_KEY, judge } from './datadog-intake.ts';
import { startNats } from './nats-server.ts';
import { startRelay } from './relay.ts';

/** The one credential that every destination takes. Specs name it as `${env:SECRET}`. */
export const SECRET = API_KEY;

/** No destination that can fail takes a log body of this length. */
export const OVERSIZED = 1_200_000;

export interface Destination {
  /** A sink's spec that reaches the destination with `secret` as its credential. */
  spec(secret: string): object;
  /** Everything that the destination has accepted, as text in which a body or a name can be searched for. */
  stored(printed: string): string | Promise<string>;
  /** Missing for a sink that needs no credentials and cannot fail. */
  readonly faults?: {
    /** No answer to a client may hold it. */
    readonly address: string;
    /** Refuses connections. */
    down(): unknown;
    /** Takes what is sent and never answers. */
    slow(): unknown;
    /** Undoes either. */
    restore(): unknown;
  };
  close(): unknown;
}

/** `answer` is the service's own behaviour; `text` gives what it stores of a request. */
async function overHttp(
  spec: (url: string, secret: string) => object,
  answer: (request: Received) => Reply,
  text = (body: Buffer) => body.toString('latin1'),
): Promise<Destination> {
  const healthy = (request: Received) => (text(request.body).length > OVERSIZED ? { status: 413 } : answer(request));
  const backend = await startBackend(healthy);
  return {
    spec: (secret) => spec(backend.url, secret),
    stored: () =>
      backend
        .accepted()
        .map(({ body }) => text(body))
        .join('\n'),
    faults: {
      address: new URL(backend.url).host,
      down: () => backend.close(),
      slow: () => backend.answer({ fault: 'hang' }),
      restore() {
        backend.answer(healthy);
        return backend.reopen();
      },
    },
    close: () => backend.close(),
  };
}

/** As a careless service does, it quotes the credentials that it refuses. */
const expecting =
  (authorization: string, reply: Reply = {}) =>
  ({ headers }: Received): Reply =>
    headers.authorization === authorization ? reply : { status: 401, body: `unknown: ${headers.authorization}` };

const bearer = () =>
  overHttp((url, secret) => ({ url, headers: { authorization: `Bearer ${secret}` } }), expecting(`Bearer ${SECRET}`));

/** Signatures are checked by the real server of the integration tests. Here the key's id stands for them. */
const bucket = () =>
  overHttp(
    (endpoint, secret) => ({ endpoint, bucket: 'archive', access_key_id: secret, secret_access_key: secret }),
    ({ headers }) => ({ status: headers.authorization?.includes(`Credential=${SECRET}/`) ? 200 : 403 }),
    (body) => gunzipSync(body).toString(),
  );

const cluster = () =>
  overHttp(
    (url, password) => ({ hosts: [url], username: 'weir', password }),
    expecting(`Basic ${btoa(`weir:${SECRET}`)}`, { body: { errors: false } }),
  );

const terminal = async (): Promise<Destination> => ({ spec: () => ({}), stored: (printed) => printed, close() {} });

async function jetStream(): Promise<Destination> {
  const nats = await startNats({ config: `authorization { token: "${SECRET}" }`, login: { token: SECRET } });
  const relay = await startRelay(nats.port);
  const address = `127.0.0.1:${relay.port}`;
  return {
    spec: (token) => ({ url: `nats://${address}`, stream: 'telemetry', token }),
    stored: async () =>
      (await nats.messages('telemetry')).map(({ data }) => Buffer.from(data).toString('latin1')).join('\n'),
    faults: {
      address,
      down: () => nats.kill(),
      slow: () => relay.filter(() => false),
      restore() {
        relay.filter(() => true);
        return nats.start();
      },
    },
    close: () => Promise.all([relay.close(), nats.close()]),
  };
}

export const DESTINATIONS: Record<string, () => Promise<Destination>> = {
  otlp: bearer,
  debug: terminal,
  http: bearer,
  s3: bucket,
  opensearch: cluster,
  datadog: () => overHttp((url, api_key) => ({ url, api_key }), judge),
  nats: jetStream,
};
