/** Writes one JSON value as a protobuf field that is not a message. */
import { lazy } from '../../util/lazy.ts';
import type { Findings } from '../decoded.ts';
import { AnyValue, Exemplar, type Field, NumberDataPoint } from '../schema.ts';
import type { Writer } from '../writer.ts';
import { copyBytes, copyId } from './binary.ts';
import { NumberReader } from './numbers.ts';
import { BYTES, ID, planOf, type Rule, TEXT } from './plan.ts';
import { ARRAY, type JsonReader, OBJECT, STRING } from './reader.ts';

const TWO_31 = 2 ** 31;
const TWO_32 = 2 ** 32;
const BOOLEANS = ['false', 'true'];

/** Where an integer goes when it is past 64 bits. */
const asDouble = lazy(
  () =>
    new Map<Rule, Rule>([
      [planOf(AnyValue).get('int_value'), planOf(AnyValue).get('double_value')],
      [planOf(NumberDataPoint).get('as_int'), planOf(NumberDataPoint).get('as_double')],
      [planOf(Exemplar).get('as_int'), planOf(Exemplar).get('as_double')],
    ]),
);

/** What a field takes, for the client who sent something else. */
export function expectation({ kind, values }: Field): string {
  if (values) return `a number or a name such as ${values[1]}`;
  if (kind === 'message') return 'an object';
  if (kind === 'string') return 'a string';
  if (kind === 'bytes') return 'base64';
  if (kind === 'bool') return 'true or false';
  if (kind === 'double') return 'a number';
  return `${kind.startsWith('u') || kind.startsWith('f') ? 'an unsigned' : 'a'} ${kind.slice(-2)}-bit integer`;
}

export class ScalarWriter {
  private readonly numbers: NumberReader;

  constructor(
    private readonly json: JsonReader,
    private readonly out: Writer,
    private readonly findings: Findings,
  ) {
    this.numbers = new NumberReader(json);
  }

  /**
   * Returns the rule of the field that took the value, which is `rule` unless an integer became a double. For a value
   * that cannot be read it returns nothing, and the reader and the output are left anywhere.
   */
  field(rule: Rule, keepDefault: boolean): Rule | undefined {
    const { json, out } = this;
    const start = out.length;
    if (rule.action === TEXT || rule.action === ID || rule.action === BYTES) {
      const mark = out.begin(rule.number, rule.lastLength);
      const content = out.length;
      if (!this.content(rule)) return undefined;
      rule.lastLength = out.length - content;
      if (out.length > content || keepDefault) out.end(mark);
      else out.length = start;
      return rule;
    }
    const from = json.at;
    if (this.number(rule.field, out.varint(rule.tag))) {
      if (!keepDefault && Object.is(this.numbers.value, 0)) out.length = start;
      return rule;
    }
    json.at = from;
    out.length = start;
    return this.bigInteger(rule);
  }

  private bigInteger(rule: Rule): Rule | undefined {
    const double = asDouble().get(rule);
    const from = this.json.at;
    if (double === undefined || !this.numbers.integer(true)) return undefined;
    this.json.at = from;
    this.findings.repaired('big_integer');
    return this.field(double, true);
  }

  private content({ action, field }: Rule): boolean {
    const { json, out } = this;
    if (action === TEXT) {
      if (json.peek() !== STRING) return false;
      json.copyString(out);
      return true;
    }
    if (action === BYTES) return copyBytes(json, this.numbers, out);
    const from = json.at;
    const start = out.length;
    if (copyId(json, out, field.idLength)) return true;
    json.at = from;
    json.skip();
    out.length = start;
    this.findings.repaired('id');
    return true;
  }

  /** Writes a number without a tag, and leaves it in `numbers.value`. */
  number(field: Field, out: Writer): boolean {
    const { numbers } = this;
    switch (field.kind) {
      case 'fixed64':
      case 'uint64':
        if (!numbers.integer(false) || numbers.high < 0 || numbers.high >= TWO_32) return false;
        break;
      case 'int64':
      case 'sfixed64':
        if (!numbers.integer(true) || numbers.high < -TWO_31 || numbers.high >= TWO_31) return false;
        break;
      case 'uint32':
      case 'fixed32':
        if (!numbers.integer(false) || numbers.high !== 0) return false;
        break;
      case 'double':
        if (!numbers.double()) return false;
        out.double(numbers.value);
        return true;
      case 'bool':
        return this.named(BOOLEANS, out);
      default: {
        const from = this.json.at;
        if (numbers.integer(true) && numbers.value === numbers.low) break;
        this.json.at = from;
        return field.values !== undefined && this.named(field.values, out);
      }
    }
    const { low, high } = numbers;
    if (field.kind === 'fixed64' || field.kind === 'sfixed64') out.fixed32(low).fixed32(high);
    else if (field.kind === 'fixed32') out.fixed32(low);
    else if (field.kind === 'sint32') out.varint((low << 1) ^ (low >> 31));
    else if (high === 0) out.varint(low);
    else putLongVarint(out, low, high);
    return true;
  }

  private named(names: readonly string[], out: Writer): boolean {
    const { json } = this;
    const first = json.peek();
    if (first === OBJECT || first === ARRAY) return false;
    const index = names.indexOf(first === STRING ? json.string() : json.word());
    this.numbers.value = index;
    if (index >= 0) out.varint(index);
    return index >= 0;
  }
}

function putLongVarint(out: Writer, low: number, high: number): void {
  out.reserve(10);
  let rest = low;
  for (let upper = high | 0; upper !== 0; upper >>>= 7) {
    out.bytes[out.length++] = rest | 0x80;
    rest = (rest >>> 7) | (upper << 25);
  }
  out.varint(rest);
}
