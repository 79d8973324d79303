import type * as z from 'zod';
import { type Trees, withTrees } from '../cel/trees.ts';
import { isUnresolved, unresolved } from '../component/fields.ts';
import type { ComponentType } from '../component/type.ts';
import { Copy } from './copy.ts';
import type { Parsed } from './document.ts';
import { formatPath, isObject, type Path, type Problem } from './problem.ts';
import { filled, Template } from './template.ts';
import { type Env, notSet, Variables } from './variables.ts';
import { type Complaint, complaints, errorMap, REQUIRED, unknown, unquoted } from './wording.ts';

export type Shape = Readonly<Record<string, z.ZodType>>;
interface Specified {
  readonly spec: unknown;
  readonly template: Template | undefined;
}

export type Fields<S extends Shape> = { [K in keyof S]?: z.output<S[K]> };

/** Stands for a tenant's value where a name will not do. As a limit, it lets everything through. */
const AMOUNT = '1000000000000';

/** Reads parts of a document one by one, so that a fault in one part hides none in another. */
export class Reader {
  readonly problems: Problem[] = [];
  readonly variables: Variables;
  /** The unset variables whose values were left out. */
  readonly leftOut = new Set<string>();

  constructor(
    private readonly file: string,
    private readonly parsed: Parsed,
    env: Env,
    allowUnset: boolean,
    private readonly trees: Trees,
  ) {
    this.variables = new Variables(
      env,
      allowUnset,
      (path, message, variable) => this.add('error', path, message, variable),
      (path, message) => this.warning(path, message),
    );
  }

  /** What is wrong with a value that is not known is that its variable is not set. */
  error(path: Path, message: string): undefined {
    const [unset] = this.unsetAt(path);
    this.add('error', path, unset ? notSet(unset) : message, unset);
  }

  warning(path: Path, message: string): void {
    this.add('warning', path, message);
  }

  private add(severity: Problem['severity'], at: Path, text: string, variable?: string): void {
    const path = formatPath(at);
    const message = variable ? text : this.variables.mask(text);
    if (this.problems.some((problem) => problem.path === path && problem.message === message)) return;
    this.problems.push({
      severity,
      file: this.file,
      ...this.parsed.locate(at),
      path,
      message,
      ...(variable && { variable }),
    });
  }

  /**
   * Resolves the value's variables and parses it. Gives nothing when it is at fault. With `needsChoices`, a variable
   * that chooses among words must be set in any case, because the choice decides what else is right.
   */
  value<T>(schema: z.ZodType<T>, raw: unknown, path: Path, needsChoices = false): T | undefined {
    return this.parse(schema, this.variables.resolve(raw, path), path, needsChoices);
  }

  /** As `value`, for a component's spec. Where it refers to tenants' values, `spec` has defaults and stand-ins. */
  spec(type: ComponentType<unknown>, raw: unknown, path: Path, needsChoices: boolean): Specified {
    const { perTenant = [] } = type;
    const allowed = (at: Path): boolean => perTenant === true || perTenant.includes(String(at[path.length]));
    const written = this.variables.resolve(raw, path, allowed);
    const template = new Template(type, written);
    const value = filled(written, path, (text) => text.standIn(unresolved));
    const spec = this.parse(type.spec, value, path, needsChoices);
    return { spec, template: template.references.length > 0 ? template : undefined };
  }

  private parse<T>(schema: z.ZodType<T>, value: unknown, path: Path, needsChoices: boolean): T | undefined {
    const copy = new Copy(value, path);
    // Trees are stored and sent, and an expression may hold the value of a variable.
    const trees = this.variables.anyWithin(path) ? undefined : this.trees;
    for (;;) {
      const result = withTrees(trees, () => schema.safeParse(copy.value, { error: errorMap }));
      if (result.success) return result.data;
      const found = result.error.issues.flatMap((issue) => complaints(issue, path));
      if (found.filter((complaint) => this.retype(copy, complaint)).length > 0) continue;
      const unknowable = ({ path: at, choice }: Complaint): boolean =>
        copy.incomplete || this.awaitsTenant(at) || (this.unsetAt(at).length > 0 && !(choice && needsChoices));
      const certain = found.filter((complaint) => !unknowable(complaint));
      for (const complaint of certain) this.complain(complaint);
      if (certain.length > 0) return undefined;
      for (const { path: at } of found) for (const name of this.unsetAt(at)) this.leftOut.add(name);
      if (!copy.remove(found.map((complaint) => complaint.path))) return undefined;
    }
  }

  private unsetAt(path: Path): readonly string[] {
    return this.variables.sites.get(formatPath(path)) ?? [];
  }

  private awaitsTenant(path: Path): boolean {
    const site = formatPath(path);
    return this.variables.tenants.has(site) || this.variables.tenants.has(site.replace(/\[\d+\]$/, ''));
  }

  private retype(copy: Copy, { path, expected }: Complaint): boolean {
    const site = formatPath(path);
    if (this.variables.tenants.has(site) && isUnresolved(String(copy.get(path)))) {
      copy.set(path, AMOUNT);
      return true;
    }
    return expected !== undefined && this.variables.sites.has(site) && copy.retype(path);
  }

  private complain({ path, message }: Complaint): void {
    const site = formatPath(path);
    // A field may make a list of one value, and then complain of its element.
    if (this.variables.faulty.has(site) || this.variables.faulty.has(site.replace(/\[\d+\]$/, ''))) return;
    this.error(path, this.variables.sites.has(site) ? unquoted(message) : message);
  }

  /** The fields of an object that are not at fault. Those in `later` are left as they are, for the caller to read. */
  fields<S extends Shape>(shape: S, raw: unknown, path: Path, later: readonly string[] = []): Fields<S> {
    const fields: Record<string, unknown> = {};
    if (!isObject(raw)) {
      this.error(path, raw === undefined || raw === null ? REQUIRED : 'must be an object with fields');
      return fields as Fields<S>;
    }
    const known = [...Object.keys(shape), ...later];
    for (const key of Object.keys(raw))
      if (!known.includes(key)) this.error([...path, key], unknown('field', key, known));
    for (const [key, schema] of Object.entries(shape))
      fields[key] = this.value(schema, raw[key] ?? undefined, [...path, key]);
    return fields as Fields<S>;
  }

  /** The entries of a list in `parent`, each with its path. */
  list(parent: unknown, key: string, base: Path, required: boolean): [Record<string, unknown>, Path][] {
    if (!isObject(parent)) return [];
    const raw = parent[key] ?? [];
    const path = [...base, key];
    if (!Array.isArray(raw)) return this.error(path, 'must be a list') ?? [];
    if (required && raw.length === 0) this.error(path, 'needs at least one entry');
    return raw.flatMap((entry, i): [Record<string, unknown>, Path][] =>
      isObject(entry) ? [[entry, [...path, i]]] : (this.error([...path, i], 'must be an object with fields') ?? []),
    );
  }

  /** As much of a path into a parsed spec as the file has too. */
  written(path: Path): Path {
    let at = this.parsed.value;
    const missing = path.findIndex((step) => {
      at = (at as Record<string, unknown> | null)?.[step];
      return at === undefined;
    });
    return missing < 0 ? path : path.slice(0, missing);
  }

  /** Reports each name that an earlier entry has. */
  unique(entries: readonly { name: string; path: Path }[], among: string): void {
    const seen = new Set<string>();
    for (const { name, path } of entries) {
      if (name && seen.has(name)) this.error([...path, 'name'], `duplicate name "${name}"; names are unique ${among}`);
      seen.add(name);
    }
  }
}
