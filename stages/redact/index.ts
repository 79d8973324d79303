import * as z from 'zod';
import { oneOrMany } from '../../src/component/fields.ts';
import { globs, matcherOf } from '../../src/component/globs.ts';
import { regex } from '../../src/component/regex-field.ts';
import { recordStage } from '../../src/component/stage.ts';
import { scrubWith } from '../../src/otlp/edit/scrub.ts';
import { nodeCrypto } from '../../src/util/libraries.ts';
import { isCard } from './patterns/card.ts';
import { builtIn, custom, NAMES } from './patterns/index.ts';
import { parameters } from './patterns/parameters.ts';
import { Search } from './secrets.ts';

const pattern = z.union([
  z.enum(NAMES),
  z.strictObject({ regex: regex.describe('An RE2 pattern, whose every match is replaced.') }),
]);

const spec = z
  .strictObject({
    patterns: oneOrMany(pattern).default([]).describe('What to find in every string.'),
    keys: globs('Globs of the keys whose whole value is replaced, in any case and at any depth.'),
    except_keys: globs('Globs of the keys whose value is left alone.'),
    url_params: globs('Globs of the query and form parameters whose value is replaced, in every string.'),
    replace: z.string().optional().describe('The text to put in place of a secret; by default `[redacted]`.'),
    hash: z
      .strictObject({ key: z.string().min(1, 'must not be empty').describe('The secret key of the hash.') })
      .optional()
      .describe('Puts its HMAC-SHA-256 in place of a secret, so that equal values stay equal.'),
  })
  .refine(
    ({ patterns, keys, url_params }) => patterns.length + keys.length + url_params.length > 0,
    'needs at least one of patterns, keys and url_params',
  )
  .refine(({ replace, hash }) => replace === undefined || !hash, { path: ['hash'], error: 'cannot go with replace' });

/** Secrets whose hash is remembered, and only until the event is done. */
const MAX_HASHES = 1024;

export default recordStage({
  summary: 'Replaces personal data and secrets in every string of a record, its scope and its resource.',
  spec,
  writes: ['replace'],
  traits: () => ({ scrubs: true }),
  checkWhen: (when) =>
    when?.onError === 'no_match'
      ? 'redact cannot have on_error: no_match, which would let a record pass unredacted; use match or reject'
      : undefined,
  create({ patterns, keys, except_keys, url_params, replace = '[redacted]', hash }) {
    const finders = [
      ...builtIn(patterns.filter((one) => typeof one === 'string')),
      ...patterns.flatMap((one) => (typeof one === 'string' ? [] : custom(one.regex))),
    ];
    if (url_params.length > 0) finders.push(parameters(matcherOf(url_params)));
    const search = new Search(finders);
    const isHidden = matcherOf(keys);
    const isSpared = matcherOf(except_keys);
    const hashes = new Map<string | Uint8Array, string>();
    const hide = (secret: string | Uint8Array): string => {
      if (!hash) return replace;
      const hashed = hashes.get(secret) ?? nodeCrypto().createHmac('sha256', hash.key).update(secret).digest('hex');
      if (hashes.size < MAX_HASHES) hashes.set(secret, hashed);
      return hashed;
    };
    const scrub = scrubWith({
      suspect: (bytes, start, end) => finders.length && search.screen.suspect(bytes, start, end),
      clean: (text, suspicion, room) => search.replacements(text, suspicion, hide, room),
      hidesInteger: patterns.includes('credit_card') ? isCard : undefined,
      judge: (key) => (isSpared(key) ? 'spare' : isHidden(key) ? 'hide' : undefined),
      hide,
    });
    return (payload, matched, call) => {
      try {
        return scrub(payload, matched, () => call.leaveOut('too_large', 1, 'a record is too large to be redacted'));
      } finally {
        hashes.clear();
      }
    };
  },
});
