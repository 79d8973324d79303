import { createRequire } from 'node:module';
import { looksLikeJson, parse } from '../../topology/document.ts';
import { isObject } from '../../topology/problem.ts';
import { either } from '../../topology/wording.ts';
import { plural } from '../../util/text.ts';
import { parseVariables, readText } from '../files.ts';
import { bundledTopology, NO_PROJECT, openProject } from '../project.ts';
import { CommandError, say, showProblems, warn } from '../terminal.ts';
import { loadAllowingUnset, topologyOf } from '../topology.ts';
import { DEPLOYED_AT, deployAndWait } from './in-force.ts';
import { cutShort, variablesPastLimits } from './limits.ts';
import { outOfReach } from './reach.ts';
import { deployedSecrets, runDeploy } from './wrangler.ts';

export interface DeployOptions {
  readonly dryRun?: boolean;
  readonly env?: string;
  readonly secretsFile?: string;
}

const ADMIN = 'WEIR_ADMIN_TOKEN';

function readSecrets(file: string): Record<string, unknown> {
  const text = readText(file);
  const secrets = looksLikeJson(text) ? parse(text).value : parseVariables(text);
  if (!isObject(secrets)) throw new CommandError(`${file} holds neither NAME=value lines nor a JSON object`);
  return secrets;
}

/** The other commands lend their own copy to a project, and wrangler does not. */
function findsWeir(worker: string): boolean {
  try {
    createRequire(worker).resolve('weir');
    return true;
  } catch {
    return false;
  }
}

/** A default does not apply where the deployed Worker has the secret. */
const withoutDefaults = (text: string, names: readonly string[]): string =>
  text.replace(/\$\{env:(\w+):-[^}]*\}/g, (reference, name) => (names.includes(name) ? `\${env:${name}}` : reference));

export async function deploy(rest: readonly string[], flags: DeployOptions): Promise<void> {
  const project = await openProject({ env: flags.env });
  if (!project.wrangler) throw new CommandError(NO_PROJECT);
  if (project.bundled && !findsWeir(project.worker))
    throw new CommandError('Weir is not installed in this project; run npm install');
  const dryRun = flags.dryRun === true || rest.includes('--dry-run');
  const scope = flags.env === undefined ? [] : ['--env', flags.env];
  const { file, text } = bundledTopology(project);
  // Only what the deployed Worker will have: `.dev.vars` and this shell's variables stay here.
  const env = { ...project.wrangler.vars, ...(flags.secretsFile !== undefined && readSecrets(flags.secretsFile)) };
  const check = (source: string): ReturnType<typeof loadAllowingUnset> =>
    loadAllowingUnset({ file, text: source }, { ...project, env });

  const loaded = await check(text);
  topologyOf(loaded, file);
  showProblems(loaded.problems);
  const deployed = dryRun ? [] : deployedSecrets(scope);
  const topology = topologyOf(await check(withoutDefaults(text, deployed)), file);
  for (const line of cutShort(topology)) warn(`${file}: warning: ${line}`, 'yellow');
  const { compatibility_flags = [] } = project.wrangler;
  const obstacles = [
    ...outOfReach(topology, compatibility_flags),
    ...variablesPastLimits(env, [...deployed, ...loaded.unset, DEPLOYED_AT]),
  ];
  for (const line of obstacles) warn(`${file}: error: ${line}`, 'red');
  if (obstacles.length > 0) throw new CommandError('this would not work on Cloudflare, so nothing was deployed');

  const put = (name: string): string => ['npx wrangler secret put', name, ...scope].join(' ');
  const missing = loaded.unset.filter((name) => !deployed.includes(name));
  if (missing.length > 0 && !dryRun) {
    const needed = `${missing.length === 1 ? 'the secret' : 'the secrets'} ${either(missing, 'and')}`;
    throw new CommandError(
      `the Worker lacks ${needed}; run ${put(missing.length === 1 ? missing[0] : 'NAME')}, or pass --secrets-file`,
    );
  }
  say(
    `${file} is valid, and needs ${loaded.unset.length > 0 ? `${plural(loaded.unset.length, 'secret')}:` : 'no more secrets'}`,
  );
  for (const name of loaded.unset) say(`  ${name}  ${dryRun ? `(${put(name)})` : 'is set'}`);
  if (!deployed.includes(ADMIN) && !(ADMIN in env))
    say(`The console, weir tail and weir push need ${ADMIN} (${put(ADMIN)})`);
  const upload = flags.secretsFile === undefined ? [] : ['--secrets-file', flags.secretsFile];
  const args = [...scope, ...upload, ...rest.filter((word) => word !== '--dry-run')];
  if (dryRun) runDeploy(args, true);
  else await deployAndWait(file, (more, variables) => runDeploy([...args, ...more], false, variables));
}
