import * as z from 'zod';
import type { Regex } from '../../src/cel/regex.ts';
import { invalid } from '../../src/component/fields.ts';
import { regex } from '../../src/component/regex-field.ts';
import { recordStage } from '../../src/component/stage.ts';
import { entriesOf, textOf, type Value } from '../../src/otlp/edit/draft.ts';
import { jsonBodies } from '../../src/otlp/edit/json-body.ts';
import type { Encoded } from '../../src/otlp/edit/lossless.ts';
import { editRecords } from '../../src/otlp/edit/records.ts';
import { RecordTooLarge } from '../../src/otlp/edit/weight.ts';
import { OBJECT } from '../../src/otlp/json/reader.ts';
import { parseLogfmt } from './logfmt.ts';

type Entries = Iterable<{ key: string; value?: Value }>;

const spec = z
  .strictObject({
    format: z.enum(['json', 'logfmt', 'regex']).describe('How the body is written.'),
    pattern: regex.optional().describe('For `regex`: an RE2 pattern whose named groups become attributes.'),
    prefix: z.string().default('').describe('Goes before every key.'),
    if_absent: z.boolean().default(false).describe('Keeps an attribute that the record already has.'),
  })
  .superRefine(({ format, pattern }, context) => {
    if (format !== 'regex') {
      if (pattern) invalid(context, 'a pattern needs format: regex', ['pattern']);
    } else if (!pattern) invalid(context, 'format: regex needs a pattern', ['format']);
    else if (pattern.groupNames?.length === 0) {
      invalid(context, 'the pattern needs a named group, such as (?P<status>\\d+)', ['pattern']);
    }
  });

function groupsOf(pattern: Regex, text: string): Entries | undefined {
  const groups = pattern.groups(text);
  return groups && Array.from(groups, ([key, found]) => ({ key, value: { string_value: found } }));
}

export default recordStage({
  summary: 'Turns the body of a log record into attributes.',
  spec,
  checkWhen: (when) => (when && !when.expressions.logs ? 'parse works on logs, and `when` matches none' : undefined),
  create({ format, pattern, prefix, if_absent }) {
    function parseText(body: Encoded): Entries | undefined {
      const text = textOf(body);
      if (text === undefined) return undefined;
      return pattern ? groupsOf(pattern, text) : parseLogfmt(text);
    }

    return (payload, matched, call) => {
      if (payload.signal !== 'logs') return payload;
      const json = format === 'json' ? jsonBodies(payload, OBJECT) : undefined;
      let unparsed = 0;
      const result = editRecords(payload, matched, (edit) => {
        const { record } = edit;
        const body = record.get<Encoded | undefined>('body');
        let entries: Entries | undefined;
        try {
          entries = body && (json ? entriesOf(json(body)) : parseText(body));
        } catch (error) {
          if (!(error instanceof RecordTooLarge)) throw error;
          call.leaveOut('too_large', 1, error.message);
          return edit.remove();
        }
        if (!entries) unparsed++;
        for (const { key, value = {} } of entries ?? []) {
          if (!if_absent || !record.hasAttribute(prefix + key)) record.setAttribute(prefix + key, value);
        }
      });
      if (unparsed > 0) call.note('unparsed', unparsed);
      return result;
    };
  },
});
