/** The commands and their options. Each command's code is loaded only when it runs. */
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../component/fields.ts';
import { SIGNALS } from '../otlp/schema.ts';
import { FATES } from '../pipeline/watch/seen.ts';
import { ownManifest } from './package-root.ts';
import { RUNTIMES } from './runtimes.ts';
import { TEMPLATES } from './templates.ts';
import { CommandError, fail, warn } from './terminal.ts';

function wrong(rule: string): never {
  throw new InvalidArgumentError(rule);
}

const between =
  (least: number, most: number) =>
  (text: string): number =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most
      ? Number(text)
      : wrong(`It is a whole number from ${least} to ${most}.`);

const positive = between(1, 1e9);

const duration = (text: string): number => parseDuration(text) ?? wrong('Write a duration such as 30s or 5m.');

const url = (text: string): string =>
  /^https?:\/\//i.test(text) && URL.canParse(text) ? text : wrong('It starts with http:// or https://.');

function header(text: string, earlier: string[][] = []): string[][] {
  const [, name, value] = /^([\w-]+)\s*[:=]\s*([ -~]*)$/.exec(text) ?? wrong('Write it as "Name: value".');
  return [...earlier, [name.toLowerCase(), value]];
}

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** It is checked by the command, because a refusal here would quote the secret. */
const pairs = (text: string, earlier: string[][] = []): string[][] => [...earlier, text.split(/=(.*)/s, 2)];

const program = new Command('weir')
  .description('An OpenTelemetry pipeline for Cloudflare Workers.')
  .version(ownManifest().version)
  .addHelpText('after', '\nExit codes: 0 success, 1 a finding or a failure, 2 wrong usage.')
  .showHelpAfterError('(add --help for the options, and examples)')
  .exitOverride();

const commandOf = (parent: Command, name: string, description: string, examples: string[]): Command =>
  parent
    .command(name)
    .description(description)
    .addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`);

const command = (name: string, description: string, ...examples: string[]): Command =>
  commandOf(program, name, description, examples);

const STATE = '.weir';
const TOPOLOGY = "a YAML or JSON file (default: the project's own)";
const JSON_OUTPUT = ['--json', 'print the result as JSON'] as const;

const remote = (name: string, description: string, ...examples: string[]): Command =>
  command(name, description, ...examples)
    .addOption(
      new Option('--url <url>', "a running Weir (default: this folder's weir serve)").env('WEIR_URL').argParser(url),
    )
    .option('--state <directory>', 'the state folder of that weir serve', STATE);

command('init', 'make a project; no file is overwritten', 'weir init', 'weir init edge --template browser')
  .argument('[directory]', 'where to make it', '.')
  .addOption(
    new Option('--template <name>', 'the topology to start from').choices(Object.keys(TEMPLATES)).default('starter'),
  )
  .option('--package <tarball or git URL>', 'where npm gets Weir from (default: where this copy came from)')
  .addHelpText(
    'after',
    `\nTemplates:\n${Object.entries(TEMPLATES)
      .map(([name, what]) => `  ${name.padEnd(9)}${what}`)
      .join('\n')}`,
  )
  .action(async (directory, flags) => (await import('./init.ts')).init(directory, flags));

command(
  'serve',
  'run a topology locally, and reload it when it changes',
  'weir serve',
  'weir serve edge.yaml --port 4319 --state .weir/edge',
  'weir serve --runtime bun',
)
  .argument('[topology]', "a YAML or JSON file (default: the project's own, or one that prints what it gets)")
  .option('--port <number>', 'the port to listen on; 0 picks a free one', between(0, 65535), 4318)
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .option('--state <directory>', 'where versions, counters, tenants and stored data are kept', STATE)
  .addOption(new Option('--runtime <name>', 'what runs it').choices(RUNTIMES).default('workerd'))
  .option('--worker <file>', "the Worker's entry, in place of main in wrangler.toml")
  .action(async (file, flags) => (await import('./serve.ts')).serve(file, flags));

command(
  'validate',
  'report every problem in a topology',
  'weir validate',
  'weir validate --strict --allow-unset edge.yaml core.yaml',
)
  .argument('[topology...]', TOPOLOGY)
  .option('--strict', 'treat warnings as errors')
  .option('--allow-unset', 'accept variables that are not set here, such as deployed secrets')
  .option('--json', 'print a line of JSON for each file')
  .action(async (files, flags) => (await import('./validate.ts')).validate(files, flags));

command(
  'test',
  'run test cases through the stages; no sink is called',
  'weir test',
  'weir test pii.test.yaml --topology edge.yaml',
)
  .argument('[cases...]', 'files of cases (default: *.test.yaml here, in test/ and in tests/)')
  .option('--topology <file>', TOPOLOGY)
  .option('--sourcemaps <directory>', 'source maps for symbolicate, which otherwise has none here')
  .option(...JSON_OUTPUT)
  .action(async (files, flags) => (await import('./cases/index.ts')).test(files, flags));

command(
  'graph',
  'draw a topology, with the conditions on its arrows',
  'weir graph',
  'weir graph --format svg > weir.svg',
)
  .argument('[topology]', TOPOLOGY)
  .addOption(
    new Option('--format <name>', 'what to print').choices(['mermaid', 'dot', 'svg', 'json']).default('mermaid'),
  )
  .addOption(new Option('--json', 'the same as --format json').implies({ format: 'json' }))
  .action(async (file, flags) => (await import('./graph/index.ts')).graph(file, flags));

remote(
  'send',
  'send files of OTLP, or sample data',
  'weir send',
  'weir send --signal logs --count 100000 --concurrency 8',
  'WEIR_KEY=… weir send archive/logs/2026/03 --url https://weir.example.com',
)
  .argument(
    '[file...]',
    'OTLP as JSON, JSON lines or protobuf, gzipped or not, or a folder of them (default: sample data)',
  )
  .addOption(new Option('--key <key>', "one of the source's keys").env('WEIR_KEY'))
  .option('--header <name: value>', 'a header to add; may be repeated', header)
  .addOption(new Option('--signal <name>', 'the signal of sample data, or of a protobuf file').choices(SIGNALS))
  .option('--count <number>', 'sample records of each signal', positive, 5)
  .option('--concurrency <number>', 'requests in flight; more than 1 gives up their order', between(1, 256), 1)
  .addOption(
    new Option('--retry-for <duration>', 'how long to keep trying one request')
      .argParser(duration)
      .default(30_000, '30s'),
  )
  .option(...JSON_OUTPUT)
  .action(async (files, flags) => (await import('./remote/send.ts')).send(files, flags));

remote(
  'tail',
  'show a live sample of the records that leave a node',
  'weir tail',
  'WEIR_ADMIN_TOKEN=… weir tail web/scrub --url https://weir.example.com',
)
  .argument('[node]', 'a name, or STREAM/NAME (default: the first source)')
  .option('--count <number>', 'stop after this many records', positive)
  .option('--detailed', 'add resources, ids and span events')
  .option('--json', 'print each record as a line of OTLP/JSON, which weir send reads')
  .action(async (node, flags) => (await import('./remote/tail.ts')).tail(node, flags));

remote(
  'follow',
  'show what becomes of each matching record, at every node',
  'weir follow 4bf92f3577b34da6a3ce929d0e0e4736',
  'weir follow "payment declined"',
  `weir follow "attributes.get_attr('user.id') == '42'"`,
  'weir follow --node web/sample --fate dropped',
)
  .argument('[what]', 'a trace id, a session id, some text, or an expression')
  .option('--node <name>', 'only the steps at this node')
  .addOption(new Option('--fate <fate>', 'only the steps with this fate').choices(FATES))
  .option('--count <number>', 'stop after this many steps', positive)
  .option('--json', 'print each step as a line of JSON')
  .action(async (what, flags) => (await import('./remote/follow.ts')).follow(what, flags));

remote(
  'top',
  'show which services, attributes or tenants make the bytes',
  'weir top --by service.name',
  'weir top web/backend --for 1m',
)
  .argument('[node]', 'a name, or STREAM/NAME (default: all sources)')
  .option('--node <name>', 'the same as the argument')
  .option('--by <key>', "an attribute, @tenant or @name (default: rank the attributes' keys)")
  .option('--for <duration>', 'how long to count (default: 10s)', duration)
  .option('--count <number>', 'how many rows to show', between(1, 100), 20)
  .option(...JSON_OUTPUT)
  .action(async (node, flags) => (await import('./remote/top.ts')).top(node ?? flags.node, flags));

remote(
  'push',
  'show what a topology changes, and put it in force with no deploy',
  'weir push --dry-run',
  'WEIR_ADMIN_TOKEN=… weir push weir.yaml --url https://weir.example.com',
)
  .argument('[topology]', TOPOLOGY)
  .option('--dry-run', 'check it and show the diff, and change nothing')
  .option('--strict', 'refuse a topology with warnings')
  .option('--if-version <number>', 'refuse unless this version is in force', positive)
  .option('-y, --yes', 'do not ask first, as it does in a terminal')
  .option(...JSON_OUTPUT)
  .action(async (file, flags) => (await import('./remote/push.ts')).push(file, flags));

remote('versions', 'list the versions of the topology', 'weir versions')
  .option(...JSON_OUTPUT)
  .action(async (flags) => (await import('./remote/versions.ts')).list(flags));

remote(
  'rollback',
  'show what an earlier version changes, and put it in force again',
  'weir rollback',
  'weir rollback 12 --yes',
)
  .argument('[version]', 'its number (default: the one before the one in force)', positive)
  .option('--dry-run', 'check it and show the diff, and change nothing')
  .option('--if-version <number>', 'refuse unless this version is in force', positive)
  .option('-y, --yes', 'do not ask first, as it does in a terminal')
  .option(...JSON_OUTPUT)
  .action(async (version, flags) => (await import('./remote/versions.ts')).rollback(version, flags));

const stored = remote(
  'stored',
  'list what buffers and other nodes that store have yet to deliver',
  'weir stored',
  'WEIR_ADMIN_TOKEN=… weir stored --url https://weir.example.com',
)
  .option('--tenant <name>', "only this tenant's part")
  .option(...JSON_OUTPUT)
  .configureHelp({ showGlobalOptions: true })
  .action(async (flags) => (await import('./remote/stored.ts')).list(flags));

const ofStored = (name: string, description: string, ...examples: string[]): Command =>
  commandOf(stored, name, description, examples).argument('<node>', 'a name, or STREAM/NAME');

ofStored(
  'retry',
  'try now to deliver what a node holds, also what it set aside',
  'weir stored retry web/backend',
).action(async (node, _, self) => (await import('./remote/stored.ts')).retry(node, self.optsWithGlobals()));

ofStored('purge', 'delete what a node holds', 'weir stored purge web/backend', 'weir stored purge backend --yes')
  .option('-y, --yes', 'do not ask first; needed where there is no terminal')
  .action(async (node, _, self) => (await import('./remote/stored.ts')).purge(node, self.optsWithGlobals()));

const tenants = remote('tenants', 'list, set, remove and import tenants', 'weir tenants list')
  .option(...JSON_OUTPUT)
  .configureHelp({ showGlobalOptions: true });

commandOf(tenants, 'list', 'list the tenants, with what they have sent today', ['weir tenants list --json']).action(
  async (_, self) => (await import('./tenants/index.ts')).list(self.optsWithGlobals()),
);

commandOf(tenants, 'set', 'add a tenant, or change what is named of one', [
  'weir tenants set acme --key "$KEY" --value url=https://otlp.acme.example --value token="$TOKEN"',
  'weir tenants set acme --value token=- < token.txt',
])
  .argument('<name>', "the tenant's name")
  .option('--key <key>', 'a key, in place of those it has; may be repeated; - reads standard input', repeated)
  .option('--value <name=text>', 'a value; may be repeated; no text removes it, and - reads standard input', pairs)
  .option('--attribute <name=text>', 'an attribute; may be repeated; no text removes it', pairs)
  .action(async (name, _, self) => (await import('./tenants/index.ts')).set(name, self.optsWithGlobals()));

commandOf(tenants, 'remove', 'remove a tenant, and drop what is stored for it', ['weir tenants remove acme'])
  .argument('<name>', "the tenant's name")
  .option('-y, --yes', 'do not ask first, as it does in a terminal')
  .action(async (name, _, self) => (await import('./tenants/index.ts')).remove(name, self.optsWithGlobals()));

commandOf(tenants, 'import', 'add or replace all the tenants of a file, or none', ['weir tenants import customers.csv'])
  .argument('<file>', 'CSV or JSON')
  .option('--dry-run', 'check every row, and change nothing')
  .action(async (file, _, self) => (await import('./tenants/index.ts')).importFile(file, self.optsWithGlobals()));

const sourcemaps = remote(
  'sourcemaps',
  'upload, list and remove the maps that symbolicate reads',
  'weir sourcemaps list',
)
  .option(...JSON_OUTPUT)
  .configureHelp({ showGlobalOptions: true });

const label = (text: string): string =>
  /^.{1,200}$/.test(text.trim()) ? text.trim() : wrong('It has 1 to 200 characters.');
const SERVICE = ['--service <name>', 'the service.name that the app sends', label] as const;
const RELEASE = ['--release <version>', 'the service.version that it sends', label] as const;

commandOf(sourcemaps, 'upload', "store all of a folder's source maps, or none; no source text is sent", [
  'weir sourcemaps upload dist --service shop --release 1.4.2',
])
  .argument('<directory>', "the build's output: its maps, and the scripts beside them")
  .requiredOption(...SERVICE)
  .requiredOption(...RELEASE)
  .option('--keep-days <number>', 'how long the release is kept (default: 90)', between(1, 3650))
  .action(async (folder, _, self) => (await import('./sourcemaps/index.ts')).upload(folder, self.optsWithGlobals()));

commandOf(sourcemaps, 'list', 'list the releases that have maps, or the files of one', [
  'weir sourcemaps list --service shop --release 1.4.2',
])
  .option(...SERVICE)
  .option(...RELEASE)
  .action(async (_, self) => (await import('./sourcemaps/index.ts')).list(self.optsWithGlobals()));

commandOf(sourcemaps, 'remove', "remove a release's maps", ['weir sourcemaps remove --service shop --release 1.4.2'])
  .requiredOption(...SERVICE)
  .requiredOption(...RELEASE)
  .option('-y, --yes', 'do not ask first, as it does in a terminal')
  .action(async (_, self) => (await import('./sourcemaps/index.ts')).remove(self.optsWithGlobals()));

command(
  'deploy',
  'check the project, and deploy it to Cloudflare with wrangler',
  'weir deploy --dry-run',
  'weir deploy --env staging --secrets-file staging.env -- --message "Redact cards"',
)
  .argument('[wrangler-options...]', 'after --, passed on to wrangler deploy')
  .option('--dry-run', 'check and bundle, and contact nobody')
  .option('--env <name>', "one of wrangler's environments")
  .option('--secrets-file <file>', 'secrets to upload with the Worker, as NAME=value lines or JSON')
  .action(async (rest, flags) => (await import('./deploy/index.ts')).deploy(rest, flags));

command(
  'bundle',
  'write what a server of your own needs to run the project',
  'weir bundle dist',
  'weir bundle dist --target bun',
)
  .argument('<directory>', 'where to write it')
  .addOption(new Option('--target <runtime>', 'what will run it').choices(RUNTIMES).default('workerd'))
  .action(async (directory, { target }) =>
    target === 'workerd'
      ? (await import('./self-host.ts')).bundle(directory)
      : (await import('./one-file.ts')).bundleOneFile(directory, target),
  );

command(
  'schema',
  "print the JSON Schema of topologies, with the project's own components",
  'weir schema > weir.schema.json',
).action(async () => (await import('./schema.ts')).schema());

// A reader such as `head` may stop before the output does.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  // An error of the file system names its cause and its path, and a stack would add nothing.
  if (!(error instanceof CommandError || (error instanceof Error && 'syscall' in error))) throw error;
  warn(`weir: ${error.message}`);
  fail();
}
