import type * as z from 'zod';
import type { Parsed } from './document.ts';
import { formatPath, isObject, type Path, type Problem } from './problem.ts';
import { type Env, Variables } from './variables.ts';
import { type Complaint, complaints, errorMap, REQUIRED, unknown } from './wording.ts';

export type Shape = Readonly<Record<string, z.ZodType>>;
export type Fields<S extends Shape> = { [K in keyof S]?: z.output<S[K]> };

/** Reads parts of a document one by one, so that a fault in one part hides none in another. */
export class Reader {
  readonly problems: Problem[] = [];
  readonly variables: Variables;

  constructor(
    private readonly file: string,
    private readonly parsed: Parsed,
    env: Env,
  ) {
    this.variables = new Variables(
      env,
      (path, message, variable) => this.add('error', path, message, variable),
      (path, message) => this.warning(path, message),
    );
  }

  error(path: Path, message: string): undefined {
    this.add('error', path, message);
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

  /** Resolves the value's variables and parses it. Gives nothing when it is at fault. */
  value<T>(schema: z.ZodType<T>, raw: unknown, path: Path): T | undefined {
    const holder = { value: this.variables.resolve(raw, path) };
    for (;;) {
      const result = schema.safeParse(holder.value, { error: errorMap });
      if (result.success) return result.data;
      const found = result.error.issues.flatMap((issue) => complaints(issue, path));
      if (found.filter((complaint) => this.retype(holder, path, complaint)).length > 0) continue;
      for (const complaint of found) this.complain(complaint);
      return undefined;
    }
  }

  /** A variable is always text. Where a number or a boolean is wanted, it is read as one. */
  private retype(holder: { value: unknown }, base: Path, { path, expected }: Complaint): boolean {
    if (!expected || !this.variables.sites.get(formatPath(path))) return false;
    const steps = ['value', ...path.slice(base.length)];
    const parent = steps
      .slice(0, -1)
      .reduce((at, step) => at?.[step] as typeof at, holder as Record<string, unknown> | undefined);
    const text = parent?.[steps[steps.length - 1]];
    if (!parent || typeof text !== 'string' || !/^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text)) return false;
    parent[steps[steps.length - 1]] = JSON.parse(text);
    return true;
  }

  private complain({ path, message }: Complaint): void {
    const resolved = this.variables.sites.get(formatPath(path));
    if (resolved === undefined) this.error(path, message);
    // A message may quote the value or a piece of it, and nothing between quotes is needed to find the line.
    else if (resolved) this.error(path, message.replace(/"[^"]*"|'[^']*'|`[^`]*`/g, '"…"'));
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
