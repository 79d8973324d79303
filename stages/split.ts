import * as z from 'zod';
import { recordStage } from '../src/component/stage.ts';
import { elementsOf, textOf, type Value } from '../src/otlp/edit/draft.ts';
import { jsonBodies } from '../src/otlp/edit/json-body.ts';
import type { Encoded } from '../src/otlp/edit/lossless.ts';
import { editRecords } from '../src/otlp/edit/records.ts';
import { ARRAY } from '../src/otlp/json/reader.ts';

function* lines(text: string): Generator<Value> {
  for (const [line] of text.matchAll(/[^\r\n]+/g)) if (line.trim() !== '') yield { string_value: line };
}

function linesOf(body: Encoded): Iterable<Value> | undefined {
  const text = textOf(body);
  return text === undefined ? undefined : lines(text);
}

export default recordStage({
  summary: 'Makes one log record of each line, or each element, of a body.',
  spec: z.strictObject({
    by: z.enum(['lines', 'array']).describe('Cut a text at its line breaks, or an array into its elements.'),
  }),
  checkWhen: (when) => (when && !when.expressions.logs ? 'split works on logs, and `when` matches none' : undefined),
  create:
    ({ by }) =>
    (payload, matched, call) => {
      if (payload.signal !== 'logs') return payload;
      const json = by === 'array' ? jsonBodies(payload, ARRAY) : undefined;
      let empty = 0;
      let unsplit = 0;
      const result = editRecords(payload, matched, (edit) => {
        const body = edit.record.get<Encoded | undefined>('body');
        const pieces = body && (json ? elementsOf(json(body)) : linesOf(body));
        if (!pieces) {
          unsplit++;
          return;
        }
        let count = 0;
        for (const piece of pieces) {
          // A body of one piece may turn out unchanged, so a piece is written only once another follows it.
          if (count++ > 0) edit.emit();
          edit.record.set('body', piece);
        }
        if (count > 1) edit.emit();
        if (count > 0) return;
        edit.remove();
        empty++;
      });
      if (empty > 0) call.drop('empty', empty);
      if (unsplit > 0) call.note('unsplit', unsplit);
      return result;
    },
});
