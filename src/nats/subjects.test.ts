import { describe, expect, it } from 'vitest';
import { covers, subjectFlaw, subjectPattern, withoutCovered } from './subjects.ts';

describe('a subject', () => {
  it.each(['a', 'telemetry.logs.acme-1', 'a.$b', 'größe.日本'])('may be %j', (subject) => {
    expect(subjectFlaw(subject)).toBeUndefined();
  });

  it.each([
    ['', 'empty token'],
    ['a..b', 'empty token'],
    ['.a', 'empty token'],
    ['a.', 'empty token'],
    ['a b', 'white space'],
    ['a\r\nPUB b 0', 'white space'],
    ['a\u00a0b', 'white space'],
    ['a\0', 'control character'],
    ['a.*', 'wildcard'],
    ['a.b>', 'wildcard'],
    ['$JS.API.STREAM.INFO.a', 'reserves'],
    ['_INBOX.a', 'reserves'],
  ])('may not be %j', (subject, flaw) => {
    expect(subjectFlaw(subject)).toContain(flaw);
  });

  it('may not be longer than a control line can hold', () => {
    expect(subjectFlaw('a'.repeat(1024))).toBeUndefined();
    expect(subjectFlaw('a'.repeat(1025))).toContain('longer than 1024');
  });
});

describe('a pattern', () => {
  it('takes wildcards only as whole tokens, and > only last', () => {
    const valid = (pattern) => subjectPattern.safeParse(pattern).success;
    expect(['>', 'a.>', '*.*.b', 'a.*.>'].filter((pattern) => !valid(pattern))).toEqual([]);
    expect(['a.>.b', 'a*', 'a.b>', 'a.**', 'a..>'].filter(valid)).toEqual([]);
  });

  it.each([
    ['a.>', 'a.b.c', true],
    ['a.>', 'a', false],
    ['a.>', 'a.*', true],
    ['a.*', 'a.>', false],
    ['a.*', 'a.b', true],
    ['a.*', 'a.b.c', false],
    ['a.b', 'a.*', false],
    ['a.b', 'a.bc', false],
  ])('%s covers %s: %s', (pattern, other, expected) => {
    expect(covers(pattern, other)).toBe(expected);
  });

  it('makes those that it covers needless', () => {
    expect(withoutCovered(['a.b', 'c', 'a.>', 'c'])).toEqual(['c', 'a.>']);
  });
});
