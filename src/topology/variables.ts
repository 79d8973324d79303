import { unresolved } from '../component/fields.ts';
import { literal } from '../util/text.ts';
import { credentialsIn } from '../util/url-parts.ts';
import { formatPath, isObject, type Path } from './problem.ts';

export type Env = Readonly<Record<string, unknown>>;

const REFERENCE = /\$(\$?)\{env:([^}]*)\}/g;
/** As a shell or the Collector would write a reference, or one with a slip in it. */
const LOOKALIKE = /\$\{\s*(?:(?:env|Env|ENV)\s*[:.]\s*([A-Za-z_]\w*)|([A-Z][A-Z\d_]+)\s*[:}])/;
const RESERVED = ['WEIR_ADMIN_TOKEN', 'WEIR_METRICS_TOKEN'];

/** Masking a shorter value everywhere would garble every number and word that happens to contain it. */
const MASK_FROM = 4;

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
  private readonly secrets = new Map<string, string>();

  constructor(
    private readonly env: Env,
    private readonly allowUnset: boolean,
    private readonly complain: (path: Path, message: string, variable?: string) => void,
    private readonly warn: (path: Path, message: string) => void,
  ) {}

  /** Gives a copy. */
  resolve(value: unknown, path: Path): unknown {
    if (typeof value === 'string') {
      this.noticeLookalike(value, path);
      return value.replace(REFERENCE, (all, escaped, body) => (escaped ? all.slice(1) : this.read(body, path)));
    }
    if (Array.isArray(value)) return value.map((item, i) => this.resolve(item, [...path, i]));
    if (!isObject(value)) return value;
    // YAML reads a field with nothing after its colon as null, and people mean it as not set.
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(entries.map(([key, item]) => [key, this.resolve(item, [...path, key])]));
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
    if (value) for (const form of formsOf(value)) this.secrets.set(form, `\${env:${name}}`);
    const resolved = (value || fallback) ?? value;
    if (resolved !== undefined) return resolved;
    this.unset.add(name);
    if (!this.allowUnset) return fail(notSet(name), name);
    missing.push(name);
    this.secrets.set(unresolved(name), `\${env:${name}}`);
    return unresolved(name);
  }

  /** Puts the reference in place of each resolved value. */
  mask(text: string, shortest = MASK_FROM): string {
    const found = [...this.secrets.keys()].filter((secret) => secret.length >= shortest && text.includes(secret));
    if (found.length === 0) return text;
    const pattern = found.sort((a, b) => b.length - a.length).map(literal);
    return text.replace(new RegExp(pattern.join('|'), 'g'), (secret) => this.secrets.get(secret) as string);
  }
}

/** Masks apply to records too, where a word of a path, such as `ingest` or `telemetry`, must stay readable. */
const looksLikeToken = (part: string): boolean => part.length >= 16 || (part.length >= 8 && /[\dA-Z]/.test(part));

/** The ways in which a value comes back in an error: as it is, quoted, in a URL, or as one part of a URL. */
function formsOf(value: string): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  const parts = url ? [url.host, url.username, url.password, ...credentialsIn(url).filter(looksLikeToken)] : [];
  return [
    value,
    value.trim(),
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    ...parts,
  ].filter(Boolean);
}
