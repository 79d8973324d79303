import fc from 'fast-check';
import { RE2JS } from 're2js';
import { describe, expect, it } from 'vitest';
import { seeded } from '../../test/support/arbitrary.ts';
import { ExpressionError } from './error.ts';
import { compileRegex } from './regex.ts';
import { nativeRegex } from './regex-native.ts';

describe('a regular expression', () => {
  it.each([
    ['(?i)error', 'An ERROR', true],
    ['^\\pL+$', 'naïve', true],
    ['^[[:alpha:]]+$', 'abc', true],
    ['^.$', '🙂', true],
    ['^a$', 'a\n', false],
    ['^.$', '\r', true],
    ['\\s', '\u00a0\v', false],
    ['\\Aa\\z', 'a', true],
  ])('%s has the meaning of RE2 on %j', (pattern, text, matches) => {
    expect(compileRegex(pattern).test(text)).toBe(matches);
  });

  it('gets through text that makes a backtracking engine take for ever', () => {
    expect(compileRegex('^(a+)+$').test(`${'a'.repeat(50_000)}!`)).toBe(false);
  });

  it.each([
    ['(', /missing closing \)/],
    ['a(?=b)', /no lookaround/],
    ['(a)\\1', /no backreferences/],
  ])('%s is refused with the reason', (pattern, reason) => {
    expect(() => compileRegex(pattern)).toThrow(ExpressionError);
    expect(() => compileRegex(pattern)).toThrow(reason);
  });

  it('gives the named groups that took part', () => {
    const regex = compileRegex('(?P<level>[A-Z]+)(?: (?<code>\\d+))?: (?P<__proto__>.*)');
    expect(regex.groupNames).toEqual(['level', 'code', '__proto__']);
    expect([...regex.groups('WARN: low disk')]).toEqual([
      ['level', 'WARN'],
      ['__proto__', 'low disk'],
    ]);
    expect(regex.groups('nothing')).toBeUndefined();
  });
});

describe('replacing', () => {
  it.each([
    ['(\\w+)@(?P<host>\\w+)', 'to ann@shop', '$1x ${host} ${1} $0', 'to annx shop ann ann@shop'],
    ['a', 'aa', '$$1 $ $x $& \\1', '$1 $ $x $& \\1$1 $ $x $& \\1'],
    ['(a)|b', 'ab', '[$1$9${none}]', '[a][]'],
    ['a*', 'baac', '-', '-b-c-'],
    ['', '🙂é', '.', '.🙂.é.'],
  ])('%s in %j with %j', (pattern, text, replacement, result) => {
    expect(compileRegex(pattern).replace(text, replacement)).toBe(result);
  });

  it('takes what a function returns as it is', () => {
    expect(compileRegex('\\d+').replace('a1b22', (match) => `$1<${match}>`)).toBe('a$1<1>b$1<22>');
  });

  it('handles many matches when another alternative never occurs', () => {
    expect(compileRegex('(secret\\w*x|a)+?').replace('a '.repeat(100_000), '')).toBe(' '.repeat(100_000));
  });

  it('fails rather than read the rest of the text again for every match', () => {
    expect(() => compileRegex('a*b|a').replace('a'.repeat(20_000), '')).toThrow(/reads the same text again/);
  });

  it('fails rather than outgrow the largest payload', () => {
    expect(() => compileRegex('a').replace('a'.repeat(10_000), 'b'.repeat(10_000))).toThrow(/longer than/);
  });
});

describe('the JavaScript engine', () => {
  it.each(['^[0-9a-f]{8}-[0-9a-f]{4}$', '(?i)time(out|d)', '\\d+', '^/api/[^/]+$', '\\b\\d{1,3}(\\.\\d{1,3}){3}\\b'])(
    'runs %s',
    (pattern) => expect(nativeRegex(pattern)).toBeInstanceOf(RegExp),
  );

  it.each([
    'a+b',
    '\\s+$',
    '^a*a*b',
    '^(a+)+$',
    '^(a+){2}b',
    '^a|a+b',
    '(a|a){20}b',
    '(a?){9}b',
    'a{0,99}a{0,99}b',
    '(a+)b',
  ])('is not given %s, which could take it more than linear time', (pattern) =>
    expect(nativeRegex(pattern)).toBeUndefined(),
  );

  const TOKENS =
    String.raw`a b k S - , / . ^ $ | ( ) (?: ? * + {2} {1,3} {2,} {0} \b \d \w \s \D \W \S \. \- \\ [ ] [^ [a-k] [^a]
    [\w.-] [-a] [a-] [\d-a] [+--] [--a] [a-b-k] [\]a] [[:alpha:]] é (a|b) (?:ab) (a|) \z`.split(/\s+/);
  const joined = (parts, maxLength) => fc.array(fc.constantFrom(...parts), { maxLength }).map((list) => list.join(''));
  const texts = fc.sample(joined([...'aabkKsS1_-,./ \n\r\v\\]é🙂\u212a\u017f'], 8), { ...seeded(1), numRuns: 60 });

  it('finds and replaces exactly what re2js does', () => {
    let native = 0;
    const property = fc.property(fc.constantFrom('', '', '(?i)'), joined(TOKENS, 6), (flags, body) => {
      let oracle: RE2JS;
      try {
        oracle = RE2JS.compile(flags + body);
      } catch {
        return;
      }
      if (nativeRegex(flags + body)) native++;
      const regex = compileRegex(flags + body);
      const mark = (match) => `<${match}>`;
      expect(texts.map((text) => [regex.test(text), regex.replace(text, mark)])).toEqual(
        texts.map((text) => [oracle.test(text), oracle.re2().replaceAllFunc(text, mark, Infinity)]),
      );
    });
    fc.assert(property, seeded(1500));
    expect(native).toBeGreaterThan(300);
  });
});
