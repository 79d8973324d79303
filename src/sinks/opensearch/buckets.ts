/** A histogram's buckets as the schema has them: an object for each, with both of its bounds. */
import { CLOSE_OBJECT, type JsonOutput, Literal, readZigzag } from '../../otlp/json/output.ts';
import type { Field, MessageType } from '../../otlp/schema.ts';
import { buckets, type Named } from '../mapping/fields.ts';
import { closeList, goesOn, ifSet, inside, numbers, type Part, type Table, whole } from '../mapping/parts.ts';
import { Fields, Numbers } from '../mapping/readers.ts';
import { writeDouble } from '../mapping/values.ts';

/** The schema maps bounds as 32-bit floats, so the largest of those stands for infinity. */
const LARGEST_FLOAT = 3.4028234e38;

const writeBound = (out: JsonOutput, value: number): void =>
  writeDouble(out, Math.max(-LARGEST_FLOAT, Math.min(LARGEST_FLOAT, value || 0)));

const MIN = new Literal(',{"min":');
const MAX = new Literal(',"max":');
const COUNT = new Literal(',"count":');

function writeBucket(out: JsonOutput, min: number, max: number, counts: Field, countAt: number): void {
  out.literal(MIN);
  writeBound(out, min);
  out.literal(MAX);
  writeBound(out, max);
  out.literal(COUNT);
  out.whole(counts, countAt);
  out.byte(CLOSE_OBJECT);
}

const lengthOf =
  (list: Field): Part =>
  (out, of) => {
    let length = 0;
    for (const each = new Numbers(out.source, of, list); each.next(); ) length++;
    out.integer(length);
  };

export const explicitBuckets = ({ bucket_counts: counts, explicit_bounds: bounds }: Named): Table => ({
  bucketCount: lengthOf(counts),
  bucketCountsList: numbers(counts),
  explicitBoundsCount: lengthOf(bounds),
  explicitBoundsList: numbers(bounds, writeBound),
  buckets(out, of) {
    const from = out.at;
    const bound = new Numbers(out.source, of, bounds);
    let below: number | undefined;
    for (const count = new Numbers(out.source, of, counts); goesOn(out, from) && count.next(); ) {
      const above = bound.next() ? out.words.getFloat64(bound.at, true) : undefined;
      writeBucket(out, below ?? -LARGEST_FLOAT, above ?? LARGEST_FLOAT, counts, count.at);
      below = above;
    }
    closeList(out, from);
  },
});

const signedOf = (out: JsonOutput, of: Fields, field: Field): number =>
  of.has(field) ? readZigzag(out.source, of.start(field)) : 0;

function side(field: Field, scale: Field, negative: boolean): Part {
  const own = new Fields();
  return (out, of) => {
    const from = out.at;
    const step = 2 ** -signedOf(out, of, scale);
    own.read(field.message as MessageType, out.source, of.start(field), of.end(field));
    let index = signedOf(out, own, buckets.offset);
    const count = new Numbers(out.source, own, buckets.bucket_counts);
    for (; goesOn(out, from) && count.next(); index++) {
      const near = 2 ** (index * step);
      const far = 2 ** ((index + 1) * step);
      writeBucket(out, negative ? -far : near, negative ? -near : far, buckets.bucket_counts, count.at);
    }
    closeList(out, from);
  };
}

export const exponentialBuckets = ({ scale, zero_count, positive, negative }: Named): Table => ({
  scale: whole(scale),
  zeroCount: whole(zero_count),
  positiveOffset: ifSet(positive, inside(positive, whole(buckets.offset))),
  positiveBuckets: side(positive, scale, false),
  negativeOffset: ifSet(negative, inside(negative, whole(buckets.offset))),
  negativeBuckets: side(negative, scale, true),
});
