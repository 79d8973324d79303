/**
 * The module, in AssemblyScript. It takes runs of ordinary records, and stops before the first that is anything else:
 * flawed, rarely spelt, very deep or cut off. It never says why. `../index.ts` is its host.
 */
import { OUTPUT, RULE_PLAN, RULE_TAG } from '../layout';
import { after, element } from './json';
import { output } from './output';
import { isClean, valueEnd, valueStart } from './scan';
import { byteAt } from './text';

export { compressBlock } from './lz';

/** Of the last run: how many records it had, and where their protobuf ends if it was JSON. */
export let records = 0;
export let outputEnd = 0;

/** `start` is at the tag of a record. Gives the end of the clean records that follow one another from there. */
export function scanRun(rule: u32, start: u32, end: u32): u32 {
  let at = start;
  for (records = 0; at < end && byteAt(at) === load<u16>(rule, RULE_TAG); records++) {
    const next = valueEnd(at + 1);
    if (next > end || !isClean(load<u32>(rule, RULE_PLAN), valueStart(at + 1), next, 0)) break;
    at = next;
  }
  return at;
}

/** `start` is before an element of a list of records. Gives the end of the last one that it has written as protobuf. */
export function transcodeRun(rule: u32, start: u32): u32 {
  let end = start;
  output.at = outputEnd = OUTPUT;
  records = 0;
  for (let at = start; at !== 0; at = after(end, 0x2c)) {
    const next = element(rule, at, 0);
    if (next === 0 || !isClean(load<u32>(rule, RULE_PLAN), valueStart(outputEnd + 1), output.at, 0)) break;
    end = next;
    outputEnd = output.at;
    records++;
  }
  return end;
}
