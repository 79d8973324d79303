import { describe, expect, test } from 'vitest';
import { addStream, setStreamField } from './edit.ts';

const YAML = `# The shop.
sources: [{ name: in,   type: otlp }]

streams:
  - name: web   # browsers
    # Both regions.
    source: in
    sinks:
    - { name: out, type: debug }
  - { name: app, active: true, source: in }   # phones

# The end.
`;

const JSONC = `{
  // The shop.
  "streams": [
    {
      "name": "web", // browsers
      "source": "in"
    } /* more to come */
  ]
}`;

describe('setting a field', () => {
  test.each([
    ['a block that lacks it', YAML, 0, YAML.replace('browsers\n', 'browsers\n    active: false\n')],
    ['braces that have it', YAML, 1, YAML.replace('active: true', 'active: false')],
    ['JSON with comments', JSONC, 0, JSONC.replace('"name"', '"active": false,\n      "name"')],
    ['JSON on one line', '{"streams":[{"name":"a"}]}', 0, '{"streams":[{"active": false, "name":"a"}]}'],
    ['a block that leaves it empty', 'streams:\n- active:\n  name: a', 0, 'streams:\n- active: false\n  name: a'],
    ['a block with a comment on it', 'streams:\n- active: true # on\n', 0, 'streams:\n- active: false # on\n'],
  ])('in %s changes nothing else', (_, text, index, expected) => {
    expect(setStreamField(text, index, 'active', false)).toBe(expected);
  });

  test('keeps a byte order mark and CRLF', () => {
    const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    expect(setStreamField(saved(YAML), 0, 'active', false)).toBe(saved(setStreamField(YAML, 0, 'active', false)));
  });

  test('replaces a list, in the style around it', () => {
    expect(setStreamField(YAML, 0, 'sinks', [{ name: 'a: b' }])).toBe(
      YAML.replace('    - { name: out, type: debug }', '      - name: "a: b"'),
    );
  });

  test('overrides what a merge key brings, for that stream alone', () => {
    const text = 'x-base: &base { active: true }\nstreams:\n  - <<: *base\n    name: a\n';
    expect(setStreamField(text, 0, 'active', false)).toBe(text.replace('*base\n', '*base\n    active: false\n'));
  });

  test('is refused where an anchor would carry it to another stream', () => {
    const text = 'streams:\n  - &a { name: a, active: true }\n  - { <<: *a, name: b }\n';
    expect(() => setStreamField(text, 0, 'active', false)).toThrow('push the whole topology');
  });
});

describe('adding a stream', () => {
  const stream = { name: 'new', source: 'in' };
  const written = '  - name: new\n    source: in';

  test.each([
    ['a block list', YAML, YAML.replace('# phones', `# phones\n${written}`)],
    [
      'JSON with comments',
      JSONC,
      JSONC.replace('} /*', '},\n    {\n      "name": "new",\n      "source": "in"\n    } /*'),
    ],
    ['an empty list', 'streams: []\nsources: []\n', `streams:\n${written}\nsources: []\n`],
    ['a file without streams', 'sources:\n  - name: in\n', `sources:\n  - name: in\nstreams:\n${written}\n`],
  ])('to %s changes nothing else', (_, text, expected) => {
    expect(addStream(text, stream)).toBe(expected);
  });
});
