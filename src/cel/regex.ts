/** Regular expressions with the syntax and meaning of RE2, in time linear in the text. */
import { type Matcher, RE2JS } from 're2js';
import { ExpressionError } from './error.ts';

export interface Regex {
  readonly groupNames: string[];
  /** The number of instructions in its program. */
  readonly size: number;
  /** Whether it matches anywhere in the text. */
  test(text: string): boolean;
  /** Replaces every match. In a string, `$1`, `${1}` and `${name}` stand for groups, and `$$` for a dollar sign. */
  replace(text: string, replacement: string | ((match: string) => string)): string;
  /** The named groups that took part in the first match, or nothing when there is no match. */
  groups(text: string): Map<string, string> | undefined;
}

export function compileRegex(pattern: string): Regex {
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    throw new ExpressionError(`invalid regular expression: ${(error as Error).message}`);
  }
  const groupNames = Object.keys(compiled.namedGroups());
  const expand = (template: string, at: Matcher): string =>
    template.replace(/\$(?:\$|(\d+)|\{(\w+)\})/g, (_, digits, name) =>
      (digits ?? name) ? (at.group(/^\d/.test(digits ?? name) ? Number(digits ?? name) : name) ?? '') : '$',
    );
  return {
    groupNames,
    size: compiled.programSize(),
    test: (text) => compiled.test(text),
    replace(text, replacement) {
      let out = '';
      let done = 0;
      for (const at = compiled.matcher(text); at.find(); done = at.end()) {
        out += text.slice(done, at.start());
        out += typeof replacement === 'string' ? expand(replacement, at) : replacement(at.group() as string);
      }
      return out + text.slice(done);
    },
    groups(text) {
      const at = compiled.matcher(text);
      if (!at.find()) return undefined;
      return new Map(
        groupNames.filter((name) => at.group(name) !== null).map((name) => [name, at.group(name) as string]),
      );
    },
  };
}
