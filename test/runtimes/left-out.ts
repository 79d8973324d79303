/** What `npm run test:runtimes` does not run, and why. Any other test in test/e2e/ and in this folder runs. */
import { readdirSync, readFileSync } from 'node:fs';

/** Reasons, by a file's name or by a part of a test's title. */
type Reasons = Record<string, string>;

const NO_SERVER = 'it starts no Weir, so the runtime makes no difference';
const BINDINGS = 'only workerd has bindings, and process.test.ts holds that they are a load error';
const CONTROL_OBJECT = "it counts or breaks the calls to the control plane's Durable Object";

const FILES: Reasons = {
  'cli-files': NO_SERVER,
  docs: NO_SERVER,
  'nats-binary': NO_SERVER,
  recipes: NO_SERVER,
  reference: NO_SERVER,
  'route-examples': NO_SERVER,
  control: 'it is about isolates that lose touch with the control plane, and a process is one isolate with its own',
  deploys: 'it is about isolates of several deploys side by side',
  deploy: 'it is about deploying to Cloudflare',
  'cold-start': 'it is about what one isolate hands to another, and a process is one isolate',
  'self-host': 'it is about the bundle for workerd, and bundle.test.ts is its counterpart',
  'nats-durable': 'it runs `npm run start:durable`, which starts workerd',
  'http-to-archive': BINDINGS,
};

const TESTS: Reasons = {
  'a number of shards spreads callers': 'a process has one thread, so a node that is placed by load has one shard',
  "the platform's limiter is used": BINDINGS,
  'delivers through a service binding': BINDINGS,
  "knows the project's service and VPC": BINDINGS,
  'when it is killed, workerd goes too': "it counts workerd's processes, and process.test.ts has its counterpart",
  'a second one on the same state folder says so': 'a second process does not start at all',
  'a request that must stay on public addresses':
    "it calls Cloudflare's adapter, and process.test.ts has its counterpart",
  'a flood of wrong keys costs the control plane': CONTROL_OBJECT,
  'without the control plane a known tenant goes on': CONTROL_OBJECT,
};

/** It runs the code that the newer Node runs, so these are the files that meet what it lacks or has in another form. */
const FILES_ON_NODE_20 = ['without-sqlite', 'batch', 'http-sinks', 'contract-sources', 'nats-login', 'portable'];

export const testFiles = (): string[] =>
  ['test/e2e', 'test/runtimes']
    .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
    .filter((file) => file.endsWith('.test.ts'));

export const nameOf = (file: string): string => file.replace(/^.*\/|\.test\.ts$/g, '');

export function leftOutOn(target: string): { files: Reasons; tests: Reasons; runs(name: string): boolean } {
  if (target === 'node20') {
    const files = { [`all but ${FILES_ON_NODE_20.join(', ')}`]: 'it has no SQLite, and is otherwise the newer Node' };
    return { files, tests: TESTS, runs: (name) => FILES_ON_NODE_20.includes(name) };
  }
  const files = { ...FILES, 'without-sqlite': 'it is about Node 20' };
  return { files, tests: TESTS, runs: (name) => !(name in files) };
}

/** Throws for an entry that does not stand for exactly one file or test. */
export function checkLeftOut(): void {
  const [names, text] = [
    testFiles().map(nameOf),
    testFiles()
      .map((file) => readFileSync(file))
      .join(''),
  ];
  const stale = [
    ...[...Object.keys(FILES), ...FILES_ON_NODE_20].filter((name) => !names.includes(name)),
    ...Object.keys(TESTS).filter((title) => text.split(title).length !== 2),
  ];
  if (stale.length > 0) throw new Error(`test/runtimes/left-out.ts is out of date: ${stale.join('; ')}`);
}
