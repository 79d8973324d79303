/** Log bodies that hold JSON text, as OTLP values. Integers keep every digit, and keys their order. */
import { ARRAY, type Bracket, JsonReader, OBJECT, STRING, utf8Text } from '../json/reader.ts';
import { MAX_DEPTH, Malformed, TOO_DEEP, TooLarge } from '../limits.ts';
import type { AnyValue, KeyValue } from '../model.ts';
import { MAX_VALUES, utf8Of } from './draft.ts';
import type { Encoded } from './lossless.ts';

/** An integer past 64 bits becomes a string, because a double would change its digits. */
function wordValue(word: string): AnyValue {
  if (word === 'null') return {};
  if (word === 'true' || word === 'false') return { bool_value: word === 'true' };
  if (!/^-?\d+$/.test(word)) return { double_value: Number(word) };
  const integer = word.length <= 20 ? BigInt(word) : undefined;
  const fits = integer !== undefined && BigInt.asIntN(64, integer) === integer;
  return fits ? { int_value: integer } : { string_value: word };
}

function parse(body: Encoded, bracket: Bracket): AnyValue | undefined {
  const text = utf8Of(body);
  const json = text && new JsonReader(utf8Text(text));
  if (json?.peek() !== bracket) return undefined;
  let count = 0;

  const read = (depth: number): AnyValue => {
    if (depth > MAX_DEPTH) throw new Malformed(TOO_DEEP);
    if (count++ > MAX_VALUES) throw new TooLarge(`more than ${MAX_VALUES} values in one JSON body`);
    const first = json.peek();
    if (first === STRING) return { string_value: json.string() };
    if (first === ARRAY) {
      const values: AnyValue[] = [];
      for (let more = json.enter(ARRAY); more; more = json.next(ARRAY)) values.push(read(depth + 1));
      return { array_value: { values } };
    }
    if (first !== OBJECT) return wordValue(json.word());
    const values: KeyValue[] = [];
    for (let more = json.enter(OBJECT); more; more = json.next(OBJECT)) {
      values.push({ key: json.key(), value: read(depth + 1) });
    }
    return { kvlist_value: { values } };
  };

  try {
    const value = read(0);
    json.finish();
    return value;
  } catch (error) {
    if (error instanceof Malformed && error.message !== TOO_DEEP) return undefined;
    throw error;
  }
}

/** Nothing unless the body is the text of one JSON object. Throws when it passes a limit. */
export const jsonEntries = (body: Encoded): KeyValue[] | undefined => parse(body, OBJECT)?.kvlist_value?.values;

/** Nothing unless the body is the text of one JSON array. Throws when it passes a limit. */
export const jsonElements = (body: Encoded): AnyValue[] | undefined => parse(body, ARRAY)?.array_value?.values;
