import { FieldReader } from '../wire.ts';
import type { Writer } from '../writer.ts';
import { RecordTooLarge, WORKING_BYTES, weightOfText } from './weight.ts';

/** A patch takes far more memory than the shortest field. */
const PATCH_BYTES = 80;
const BYTE_ARRAY_BYTES = 200;

interface Patch {
  /** Where the tag of the field begins. */
  readonly at: number;
  /** The field's new content. Without one, the field is removed. */
  readonly content: string | Uint8Array | undefined;
}

/**
 * Changes to single fields at any depth of a message, noted while reading it and applied afterwards. Reading a message
 * that needs none writes nothing. No patched field may lie inside another.
 */
export class Patches {
  /** What the patches take in memory. */
  weight = 0;
  private list: Patch[] = [];
  private applied = 0;
  private sorted = true;

  get empty(): boolean {
    return this.list.length === 0;
  }

  remove(at: number): void {
    this.add({ at, content: undefined });
  }

  /** For a string, bytes or message field. */
  replace(at: number, content: string | Uint8Array): void {
    this.add({ at, content });
  }

  private add(patch: Patch): void {
    if (!this.empty && this.list[this.list.length - 1].at > patch.at) this.sorted = false;
    const { content = '' } = patch;
    this.weight += PATCH_BYTES + (typeof content === 'string' ? weightOfText(content) : BYTE_ARRAY_BYTES);
    if (this.weight > WORKING_BYTES) throw new RecordTooLarge('there are too many fields to change in one place');
    this.list.push(patch);
  }

  /** Writes the fields between `start` and `end` with their patches, and forgets the patches. */
  apply(out: Writer, bytes: Uint8Array, start: number, end: number): Writer {
    if (!this.sorted) this.list.sort((a, b) => a.at - b.at);
    this.write(out, bytes, start, end);
    this.clear();
    return out;
  }

  clear(): void {
    this.list = [];
    this.weight = 0;
    this.applied = 0;
    this.sorted = true;
  }

  private write(out: Writer, bytes: Uint8Array, start: number, end: number): void {
    const { list } = this;
    const reader = new FieldReader(bytes, start, end);
    let copied = start;
    while (this.applied < list.length && list[this.applied].at < end && reader.next()) {
      const { at, content } = list[this.applied];
      if (at >= reader.end) continue;
      out.raw(bytes, copied, reader.tagStart);
      copied = reader.end;
      if (at > reader.tagStart) {
        const mark = out.begin(reader.number, reader.end - reader.start);
        this.write(out, bytes, reader.start, reader.end);
        out.end(mark);
        continue;
      }
      this.applied++;
      if (typeof content === 'string') out.stringField(reader.number, content);
      else if (content) out.bytesField(reader.number, content);
    }
    out.raw(bytes, copied, end);
  }
}
