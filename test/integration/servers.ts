/** A real MinIO and a real OpenSearch, on loopback, with their data in a temporary folder. */
import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../support/nats-server.ts';
import { prefixOf } from './install.ts';

const START_MS = 240_000;

async function run(command: string, args: string[], options: SpawnOptions, folder: string, readyUrl: string) {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = output.slice(-8000) + chunk;
    });
  }
  async function stop() {
    kill();
    await closed;
    rmSync(folder, { recursive: true, force: true });
  }
  const isReady = () =>
    fetch(readyUrl).then(
      ({ ok }) => ok,
      () => false,
    );
  for (const deadline = Date.now() + START_MS; !(await isReady()); await sleep(250)) {
    if (child.exitCode === null && child.signalCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error(`${command} did not start:\n${output}`);
  }
  return stop;
}

export async function startMinio() {
  const folder = mkdtempSync(join(tmpdir(), 'weir-minio-'));
  const address = `127.0.0.1:${await freePort()}`;
  const credentials = { accessKeyId: 'weir-integration', secretAccessKey: crypto.randomUUID() };
  const env = {
    HOME: folder,
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
  };
  const url = `http://${address}`;
  const args = ['server', '--address', address, join(folder, 'data')];
  const stop = await run(join(prefixOf('minio'), 'bin/minio'), args, { env }, folder, `${url}/minio/health/cluster`);
  return { url, credentials, stop };
}

/** OpenSearch refuses to run as root, as which containers run their tests. */
const UNPRIVILEGED = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

const JVM_OPTIONS = [
  '-Xms512m',
  '-Xmx512m',
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-javaagent:agent/opensearch-agent.jar',
];

const LOG_TO_CONSOLE = `appender.console.type = Console
appender.console.name = console
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console`;

export async function startOpenSearch() {
  const prefix = prefixOf('opensearch');
  const home = join(prefix, 'libexec/opensearch');
  const folder = mkdtempSync(join(tmpdir(), 'weir-opensearch-'));
  const port = await freePort();
  const settings = {
    'network.host': '127.0.0.1',
    'http.port': port,
    'transport.port': await freePort(),
    'discovery.type': 'single-node',
    'cluster.routing.allocation.disk.threshold_enabled': false,
    'path.data': join(folder, 'data'),
    'path.logs': join(folder, 'logs'),
  };
  const config = join(folder, 'config');
  for (const directory of [config, join(home, 'plugins')]) mkdirSync(directory, { recursive: true });
  for (const directory of [folder, config]) chmodSync(directory, 0o777);
  writeFileSync(join(config, 'opensearch.yml'), JSON.stringify(settings));
  writeFileSync(join(config, 'jvm.options'), JVM_OPTIONS.join('\n'));
  writeFileSync(join(config, 'log4j2.properties'), LOG_TO_CONSOLE);
  const env = {
    PATH: process.env.PATH,
    OPENSEARCH_JAVA_HOME: join(prefix, 'lib/jvm'),
    OPENSEARCH_PATH_CONF: config,
    OPENSEARCH_TMPDIR: folder,
  };
  const url = `http://127.0.0.1:${port}`;
  const options = { env, cwd: folder, ...UNPRIVILEGED };
  const stop = await run(join(home, 'bin/opensearch'), [], options, folder, `${url}/_cluster/health`);
  return { url, stop };
}
