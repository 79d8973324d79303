import { load } from '../topology/load.ts';
import { plural } from '../util/text.ts';
import { openProject, readTopology } from './project.ts';
import { fail, say, sayJson, showProblems } from './terminal.ts';

export interface ValidateOptions {
  readonly strict?: boolean;
  readonly allowUnset?: boolean;
  readonly json?: boolean;
}

export async function validate(named: readonly string[], { strict, allowUnset, json }: ValidateOptions): Promise<void> {
  const project = await openProject();
  // Without a wrangler configuration, nothing says which bindings there will be.
  const settings = { ...project, bindings: project.wrangler && project.bindings };
  for (const name of named.length > 0 ? named : [undefined]) {
    const { file, text } = readTopology(name, project);
    const loaded = await load(text, { ...settings, file, allowUnset });
    const problems = loaded.problems.map((problem) => (strict ? { ...problem, severity: 'error' as const } : problem));
    const errors = problems.filter(({ severity }) => severity === 'error').length;
    if (errors > 0) fail();
    if (json) {
      sayJson({ file, valid: errors === 0, problems });
      continue;
    }
    showProblems(problems);
    if (errors > 0) say(`${file} has ${plural(errors, 'error')}`);
    else say(`${file} is valid${problems.length > 0 ? `, with ${plural(problems.length, 'warning')}` : ''}`);
    if (!allowUnset && problems.some(({ variable }) => variable))
      say('Set variables in the environment or in .dev.vars, or check without them with --allow-unset.');
  }
}
