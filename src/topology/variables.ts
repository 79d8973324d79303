import { unresolved } from '../component/fields.ts';
import { formatPath, isObject, type Path } from './problem.ts';
import { type Resolved, Secrets } from './secrets.ts';
import { hasReference, partsOf, TenantText, Unfit } from './tenant-text.ts';

export type Env = Readonly<Record<string, unknown>>;

const REFERENCE = /\$(\$?)\{env:([^}]*)\}/g;
/** As a shell or the Collector would write a reference, or one with a slip in it. */
const LOOKALIKE = /\$\{\s*(?:(?:env|Env|ENV)\s*[:.]\s*([A-Za-z_]\w*)|([A-Z][A-Z\d_]+)\s*[:}])/;
const RESERVED = ['WEIR_ADMIN_TOKEN', 'WEIR_METRICS_TOKEN'];

export const notSet = (name: string): string => `the variable ${name} is not set`;

/** Resolves `${env:NAME}` and `${env:NAME:-default}`, and keeps what it resolved out of any text. */
export class Variables {
  /** By name: whether some reference to it has no default. */
  readonly used = new Map<string, boolean>();
  readonly unset = new Set<string>();
  /** By the path of each value with a reference: the variables there that are not set. */
  readonly sites = new Map<string, string[]>();
  /** The paths of values whose reference is at fault. Nothing more is said of them. */
  readonly faulty = new Set<string>();
  /** The paths of values with a `${tenant:NAME}` that has no default. */
  readonly tenants = new Set<string>();
  /** Where `${tenant:NAME}` stands and is only text. */
  readonly misplaced: Path[] = [];
  /** The paths of the values that a variable has gone into, and of everything around them. */
  private readonly holding = new Set<string>();
  private readonly secrets = new Secrets();
  private readonly resolved: (Resolved & { readonly path: Path })[] = [];

  constructor(
    private readonly env: Env,
    private readonly allowUnset: boolean,
    private readonly complain: (path: Path, message: string, variable?: string) => void,
    private readonly warn: (path: Path, message: string) => void,
  ) {}

  /** Gives a copy. Where `perTenant` allows it, a text with `${tenant:NAME}` becomes a `TenantText`. */
  resolve(value: unknown, path: Path, perTenant?: (path: Path) => boolean): unknown {
    if (typeof value === 'string') {
      this.noticeLookalike(value, path);
      if (perTenant?.(path)) return this.withReferences(value, path);
      if (hasReference(value)) this.misplaced.push(path);
      return this.inText(value, path);
    }
    if (Array.isArray(value)) return value.map((item, i) => this.resolve(item, [...path, i], perTenant));
    if (!isObject(value)) return value;
    // YAML reads a field with nothing after its colon as null, and people mean it as not set.
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(entries.map(([key, item]) => [key, this.resolve(item, [...path, key], perTenant)]));
  }

  private inText(text: string, path: Path): string {
    return text.replace(REFERENCE, (all, escaped, body) => (escaped ? all.slice(1) : this.read(body, path)));
  }

  /** References are found before variables are read, so a variable's value is never taken for one. */
  private withReferences(written: string, path: Path): TenantText | string {
    const site = formatPath(path);
    try {
      const text = new TenantText(partsOf(written, (part) => this.inText(part, path)));
      if (text.references.length === 0) return text.parts.join('');
      this.sites.set(site, this.sites.get(site) ?? []);
      if (text.references.some(({ fallback }) => fallback === undefined)) this.tenants.add(site);
      return text;
    } catch (error) {
      if (!(error instanceof Unfit)) throw error;
      this.complain(path, error.message);
      this.faulty.add(site);
      return '';
    }
  }

  /** It would become a key that anyone can guess, or a header that no backend takes. */
  private noticeLookalike(text: string, path: Path): void {
    const found = LOOKALIKE.exec(text.replace(REFERENCE, ''));
    const name = found?.[1] ?? found?.[2];
    // In `replace_pattern`, it stands for a group of that name.
    if (name && !text.includes(`<${name}>`))
      this.warn(path, `this is taken as plain text; to read the variable ${name}, write \${env:${name}}`);
  }

  private read(body: string, path: Path): string {
    const site = formatPath(path);
    const fail = (message: string, variable?: string): string => {
      this.complain(path, message, variable);
      this.faulty.add(site);
      return '';
    };
    const [, name, fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/s.exec(body) ?? [];
    if (!name) return fail(`\${env:${body}} is not a reference; write \${env:NAME} or \${env:NAME:-default}`);
    if (RESERVED.includes(name)) return fail(`a topology cannot refer to ${name}`);
    this.used.set(name, fallback === undefined || this.used.get(name) === true);
    const missing = this.sites.get(site) ?? [];
    this.sites.set(site, missing);
    const given = Object.hasOwn(this.env, name) ? this.env[name] : undefined;
    const value = ['string', 'number', 'boolean'].includes(typeof given) ? String(given) : undefined;
    if (value) this.remember(value, name, path);
    const resolved = (value || fallback) ?? value;
    if (resolved !== undefined) return resolved;
    this.unset.add(name);
    if (!this.allowUnset) return fail(notSet(name), name);
    missing.push(name);
    this.remember(unresolved(name), name, path);
    return unresolved(name);
  }

  private remember(value: string, name: string, path: Path): void {
    const reference = `\${env:${name}}`;
    this.secrets.add(value, reference);
    this.resolved.push({ value, reference, path });
    for (let length = 0; length <= path.length; length++) this.holding.add(formatPath(path.slice(0, length)));
  }

  /** Whether a variable's value has been resolved at or below a path. */
  anyWithin(path: Path): boolean {
    return this.holding.has(formatPath(path));
  }

  /** What has been resolved below a path, in fields of these names or, with `true`, in any. */
  within(top: Path, fields: true | readonly string[] = []): Resolved[] {
    return this.resolved.filter(
      ({ path }) =>
        top.every((step, i) => step === path[i]) &&
        (fields === true || path.slice(top.length).some((step) => fields.includes(String(step)))),
    );
  }

  mask(text: string): string {
    return this.secrets.mask(text);
  }
}
