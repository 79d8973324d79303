/** Real NATS servers on loopback, and the official client to look into them. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect, headers, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node';
import { findNatsServer } from '../../infra/nats/find-server.ts';
import type { Signal } from '../../src/otlp/schema.ts';
import { decode, flatten } from './oracle.ts';

interface Options {
  /** More lines for the configuration file. */
  config?: string;
  /** The inside of the `websocket` block. */
  websocket?: string;
  /** How the test's own client logs in. */
  login?: NodeConnectionOptions;
}

const running = new Set<ChildProcess>();
process.once('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** Below the range that the system hands out, where an outgoing connection could take the port during a restart. */
export async function freePort(): Promise<number> {
  for (;;) {
    const probe = createServer().listen(10_000 + Math.floor(Math.random() * 22_000), '127.0.0.1');
    if (await once(probe, 'listening').catch(() => false)) {
      const { port } = probe.address() as AddressInfo;
      await once(probe.close(), 'close');
      return port;
    }
  }
}

export type NatsServer = Awaited<ReturnType<typeof startNats>>;

export async function startNats({ config = '', websocket = 'no_tls: true', login }: Options = {}) {
  const binary = await findNatsServer();
  const folder = await mkdtemp(join(tmpdir(), 'weir-nats-'));
  const [port, wsPort] = [await freePort(), await freePort()];
  const [file, store] = [join(folder, 'nats.conf'), join(folder, 'store')];
  await writeFile(
    file,
    `listen: "127.0.0.1:${port}"
     jetstream { store_dir: ${JSON.stringify(store)} }
     websocket { listen: "127.0.0.1:${wsPort}", ${websocket} }
     ${config}`,
  );
  let child: ChildProcess | undefined;
  let client: Promise<NatsConnection> | undefined;

  /** Starts it on the same ports and data, unless it is running. */
  async function start() {
    if (child) return;
    const started = spawn(binary, ['--config', file], { stdio: ['ignore', 'ignore', 'pipe'] });
    child = started;
    running.add(started);
    let log = '';
    await new Promise((resolve, reject) => {
      started.stderr.on('data', (chunk) => {
        log = log.slice(-4000) + chunk;
        if (log.includes('Server is ready')) resolve(undefined);
      });
      started.on('error', reject).on('close', () => {
        running.delete(started);
        reject(new Error(`nats-server did not start:\n${log}`));
      });
    });
  }

  /** As a crash would. With `wipe`, its disk is lost too. */
  async function kill({ wipe = false } = {}) {
    const [victim, open] = [child, client];
    child = client = undefined;
    if (victim?.kill('SIGKILL')) await once(victim, 'close');
    await open?.then((connection) => connection.close()).catch(() => {});
    if (wipe) await rm(store, { recursive: true, force: true });
  }

  const connection = () => {
    client ??= connect({ servers: `127.0.0.1:${port}`, reconnect: false, ...login });
    return client;
  };
  const manager = async () => jetstreamManager(await connection(), { checkAPI: false });

  await start();
  return {
    port,
    wsPort,
    url: `nats://127.0.0.1:${port}`,
    wsUrl: `ws://127.0.0.1:${wsPort}`,
    start,
    kill,
    /** Adds a line to the configuration, for the next start. */
    configure: (line: string) => appendFile(file, `\n${line}`),
    connection,
    manager,
    /** Publishes and waits for JetStream's acknowledgement. */
    async publish(subject: string, data: Uint8Array | string, fields: Record<string, string> = {}) {
      const all = headers();
      for (const [name, value] of Object.entries(fields)) all.set(name, value);
      await jetstream(await connection()).publish(subject, data, { headers: all });
    },
    /** Everything in a stream, in order. */
    async messages(stream: string) {
      const { streams } = await manager();
      const { first_seq, messages } = (await streams.info(stream)).state;
      const stored = [];
      for (let i = 0; i < messages; i++) stored.push(await streams.getMessage(stream, { seq: first_seq + i }));
      return stored.map(({ subject, header, data }) => ({
        subject,
        data,
        headers: Object.fromEntries([...header].map(([name, [value]]) => [name, value])),
      }));
    },
    async close() {
      await kill();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** The records of one stored message, as the oracle's `flatten` gives them. */
export const recordsIn = (message: { headers: Record<string, string>; data: Uint8Array }) =>
  flatten(decode(message.headers['Weir-Signal'] as Signal, message.data));

/** Three servers, named `n0` to `n2`. JetStream answers once they have elected a leader. */
export async function startCluster(): Promise<NatsServer[]> {
  const ports = [await freePort(), await freePort(), await freePort()];
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');
  const configOf = (port: number, i: number) =>
    `server_name: n${i}\ncluster { name: test, listen: "127.0.0.1:${port}", routes: [${routes}] }`;
  return Promise.all(ports.map((port, i) => startNats({ config: configOf(port, i) })));
}
