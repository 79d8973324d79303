import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { either } from '../topology/wording.ts';
import { fromPackage, ownManifest } from './package-root.ts';
import { DEV_VARS, WRANGLER_FILES } from './project.ts';
import type { TEMPLATES } from './templates.ts';
import { CommandError, say } from './terminal.ts';

export interface InitOptions {
  readonly template: keyof typeof TEMPLATES;
  readonly package?: string;
}

const IGNORED = ['node_modules/', '.weir/', '.wrangler/', DEV_VARS];

/** What to do by hand, for each file that a folder may well have already. Any other stops the command. */
const BY_HAND: Record<string, string> = {
  'package.json': '',
  'tsconfig.json': '',
  '.gitignore': `; add ${DEV_VARS}, .weir/ and .wrangler/ to it`,
};

const shipped = (path: string): string =>
  existsSync(fromPackage(path)) ? readFileSync(fromPackage(path), 'utf8') : '';

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

function dependencyIn(folder: string): string | undefined {
  try {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return dependencies?.weir ?? devDependencies?.weir;
  } catch {
    return undefined;
  }
}

/** A tarball, a folder or a git URL as npm writes it, from the project's folder. Never a version, which the registry would answer. */
function asDependency(spec: string, from: string, project: string): string | undefined {
  if (/^(git(\+\w+)?|https?|github|gitlab|bitbucket):|^git@/.test(spec)) return spec;
  const path = resolve(from, spec.replace(/^file:/, ''));
  return existsSync(path) ? `file:${relative(project, path).replaceAll('\\', '/')}` : undefined;
}

/** What npm installed this copy from, where it wrote that down, and else this copy itself. */
function origin(project: string): string {
  const root = resolve(fromPackage(''));
  const owner = dirname(dirname(root));
  const spec = basename(dirname(root)) === 'node_modules' ? dependencyIn(owner) : undefined;
  return (spec && asDependency(spec, owner, project)) ?? (asDependency(root, root, project) as string);
}

function filesOf(folder: string, template: string, weir: string): Record<string, string> {
  // Cloudflare takes lower-case letters, digits and hyphens for a Worker's name.
  const name =
    basename(folder)
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-')
      .slice(0, 54)
      .replace(/-$/, '') ?? 'weir';
  const own = (file: string): string => shipped(`infra/templates/${template}/${file}`);
  const wrangler = shipped('wrangler.toml')
    .replace(/^name = .*/m, `name = "${name}"`)
    .replace(/^\[build\]\n(.+\n)+\n/m, '')
    .replace(/^main = .*/m, 'main = "worker.ts"');
  // For `npx wrangler`, which would otherwise fetch a release that Weir was not tested with.
  const devDependencies = { wrangler: ownManifest().dependencies.wrangler };
  const scripts = { start: 'weir serve', test: 'weir test', deploy: 'weir deploy', weir: 'weir' };
  return {
    'weir.yaml': `# yaml-language-server: $schema=node_modules/weir/infra/topology.schema.json\n${own('weir.yaml')}`,
    'weir.test.yaml': own('weir.test.yaml'),
    'worker.ts': shipped('infra/templates/worker.ts'),
    'wrangler.toml': [wrangler, own('bindings.toml')].filter(Boolean).join('\n'),
    ...(own('dev.vars') && { [DEV_VARS]: own('dev.vars') }),
    'yaml.d.ts': shipped('infra/templates/yaml.d.ts'),
    'tsconfig.json': shipped('infra/templates/tsconfig.json'),
    'package.json': json({ private: true, type: 'module', scripts, dependencies: { weir }, devDependencies }),
    '.gitignore': `${IGNORED.join('\n')}\n`,
  };
}

export function init(directory: string, flags: InitOptions): void {
  // `npm run` changes to the package's folder, and says where it was.
  const here = (process.env.npm_lifecycle_event === 'weir' && process.env.INIT_CWD) || process.cwd();
  const folder = resolve(here, directory);
  const weir = flags.package === undefined ? origin(folder) : asDependency(flags.package, here, folder);
  if (!weir) throw new CommandError(`${flags.package} is neither a git URL nor a tarball on this machine`);
  const files = filesOf(folder, flags.template, weir);
  const exists = (name: string): boolean => lstatSync(join(folder, name), { throwIfNoEntry: false }) !== undefined;
  const taken = [...new Set([...Object.keys(files), ...WRANGLER_FILES])].filter(
    (name) => !(name in BY_HAND) && exists(name),
  );
  if (taken.length > 0)
    throw new CommandError(`nothing was written, because ${folder} has ${either(taken, 'and')}; name another folder`);

  const hasManifest = exists('package.json');
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    if (exists(name)) say(`Kept     ${name}${BY_HAND[name]}`);
    else {
      writeFileSync(join(folder, name), text, { flag: 'wx', mode: name === DEV_VARS ? 0o600 : undefined });
      say(`Created  ${name}`);
    }
  }
  const run = hasManifest ? 'npx --no-install weir' : 'npm run weir --';
  const install = dependencyIn(folder) ? 'npm install' : `npm install ${quoted(`weir@${weir}`)}`;
  say();
  say('Next:');
  if (folder !== here) say(`  cd ${quoted(relative(here, folder))}`);
  if (!existsSync(join(folder, 'node_modules/weir'))) say(`  ${install}`);
  say(`  ${run} serve`);
  say(`  ${run} send    # from another terminal`);
}

const quoted = (word: string): string => (/^[\w@:./+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
