/** Writes protobuf. The output has room for whatever one window can become, so nothing checks for its end. */
import { RULE_TAG, RULE_TAG_LENGTH, RULE_WIDTH, UNSORTED } from '../layout';
import { VECTOR } from './text';

export namespace output {
  // biome-ignore lint/style/useConst: other files move it too.
  export let at: u32 = 0;
}

export function putTag(rule: u32): void {
  store<u16>(output.at, load<u16>(rule, RULE_TAG));
  output.at += load<u8>(rule, RULE_TAG_LENGTH);
}

function varintAt(start: u32, value: u64): u32 {
  let at = start;
  let rest = value;
  for (; rest >= 0x80; rest >>= 7) store<u8>(at++, rest | 0x80);
  store<u8>(at, rest);
  return at + 1;
}

export function putVarint(value: u64): void {
  output.at = varintAt(output.at, value);
}

/** Writes a tag, and leaves room for a length. Gives where the length goes. */
export function begin(rule: u32, width: u32): u32 {
  putTag(rule);
  const mark = output.at;
  output.at += width;
  return mark;
}

/** Moves the content if the `width` that was left for its length is wrong. */
export function end(rule: u32, mark: u32, width: u32): void {
  const length = output.at - mark - width;
  const needed: u32 = length < 0x80 ? 1 : length < 0x4000 ? 2 : 3;
  if (needed !== width) {
    memory.copy(mark + needed, mark + width, length);
    output.at = mark + needed + length;
    store<u8>(rule, needed, RULE_WIDTH);
  }
  varintAt(mark, length);
}

/** It may overwrite up to a vector past the end. For a few dozen bytes it is faster than `memory.copy`. */
export function copy(to: u32, from: u32, length: u32): void {
  for (let i: u32 = 0; i < length; i += VECTOR) v128.store(to + i, v128.load(from + i));
}

/** `fields` has a bit for each field from `start` on, and `places` says where each begins and ends. */
export function sortFields(start: u32, fields: u32, places: u32): void {
  copy(UNSORTED, start, output.at - start);
  for (let rest = fields, to = start; rest !== 0; rest &= rest - 1) {
    const from = load<u32>(places + 8 * ctz(rest));
    const length = load<u32>(places + 8 * ctz(rest), 4) - from;
    copy(to, UNSORTED + from - start, length);
    to += length;
  }
}
