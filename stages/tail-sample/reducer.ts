/** The stage's work before the hop: it finds each record's groups and rule, and packs the records for their partitions. */
import type { Call } from '../../src/component/context.ts';
import type { Reducer, Summary } from '../../src/component/stage.ts';
import { Hash128 } from '../../src/otlp/hash.ts';
import type { Payload } from '../../src/otlp/payload.ts';
import { pieces } from '../../src/otlp/pieces.ts';
import { withScratch } from '../../src/otlp/scratch.ts';
import { viewOf } from '../../src/otlp/view.ts';
import { KeyReader } from './key-reader.ts';
import { type By, GROUP, has, KEY_WORDS, OWN, RANDOM } from './keys.ts';
import { type Choice, endBundle, PARCEL_BYTES, type Parcel, unbundle, writeParcel } from './parcel.ts';
import type { Matcher, Rule } from './rules.ts';
import type { Runs } from './runs.ts';

/** Of what hops. A Worker and an object whose formats differ refuse each other during a deploy. */
const FORMAT = 2;

interface Address {
  readonly format: number;
  readonly partition: number;
}

export interface Sorting {
  readonly by: By;
  readonly shards: number;
  readonly base: Rule;
  readonly match: Matcher;
}

/** Half the key of each trace and session that this payload alone gives a reason to keep. */
function favoured(runs: Runs, { base }: Sorting): Set<number> {
  const { keys, count } = runs;
  const found = new Set<number>();
  for (let run = 0, at = 0; run < count; run++, at += KEY_WORDS)
    if (runs.rule(run) > 0) found.add(keys[at + GROUP]).add(keys[at + OWN]);
  found.delete(0);
  // Often one span of a trace fails, and another names the session.
  for (let at = 0; found.size > 0 && at < count * KEY_WORDS; at += KEY_WORDS)
    if (has(keys, at + OWN) && found.has(keys[at + GROUP])) found.add(keys[at + OWN]);
  for (let at = 0; at < count * KEY_WORDS; at += KEY_WORDS)
    if (has(keys, at + OWN) && (found.has(keys[at + OWN]) || base.keeps(keys[at + OWN], keys[at + OWN + 1])))
      found.add(keys[at + GROUP] || keys[at + OWN]);
  return found;
}

/**
 * Two lists of runs for each partition: those that will probably be kept go apart, so that the others need not be opened.
 *
 * A trace's records meet in one partition. A record in no trace may go to any, since every partition hears of a session's
 * rules, and is placed by its content: so no session loads one partition more than another.
 */
function sort(payload: Payload, runs: Runs, sorting: Sorting): Map<number, number[]> {
  const { shards, base } = sorting;
  const { keys } = runs;
  const likely = favoured(runs, sorting);
  const lists = new Map<number, number[]>();
  const placeOf = byContent(payload);
  for (let run = 0, at = 0; run < runs.count; run++, at += KEY_WORDS) {
    const traced = has(keys, at + GROUP);
    const place = traced ? keys[at + GROUP + 1] : placeOf(runs.start(run));
    const kept =
      (traced ? base.keeps(keys[at + RANDOM], keys[at + RANDOM + 1]) : !has(keys, at + OWN)) ||
      (likely.size > 0 && likely.has(keys[at + GROUP] || keys[at + OWN]));
    const number = 2 * ((place >>> 1) % shards) + Number(kept);
    const list = lists.get(number);
    if (list) list.push(run);
    else lists.set(number, [run]);
  }
  return lists;
}

function byContent(payload: Payload): (position: number) => number {
  const [hash, view, cursor] = [new Hash128(), viewOf(payload.backing), payload.cursor()];
  return (position) => hash.reset(0).add(view, cursor.seek(position).start, cursor.end).words[0];
}

export function reducer(sorting: Sorting): Reducer {
  const reader = new KeyReader();

  function runsOf(payload: Payload, call: Call): Runs {
    const runs = reader.read(payload, sorting.by);
    let run = 0;
    for (const [position, rule] of sorting.match(payload, call)) {
      while (runs.end(run) <= position) run++;
      runs.match(run, rule);
    }
    return runs;
  }

  /** By partition. */
  function choicesOf(payloads: readonly Payload[], call: Call): Choice[][] {
    const choices: Choice[][] = [];
    for (const whole of payloads) {
      for (const payload of pieces(whole, PARCEL_BYTES)) {
        const runs = runsOf(payload, call);
        for (const [number, list] of sort(payload, runs, sorting)) {
          choices[number >> 1] ??= [];
          choices[number >> 1].push({ payload, runs, list });
        }
      }
    }
    return choices;
  }

  return (event, call) => {
    const passing = event.filter(({ signal }) => signal === 'metrics');
    const waiting = event.filter(({ signal }) => signal !== 'metrics');
    return { summaries: summariesOf(choicesOf(waiting, call), call), passing };
  };
}

function summariesOf(partitions: readonly Choice[][], call: Call): Summary[] {
  let held = 0;
  return partitions.flatMap((choices, partition) =>
    withScratch((out): Summary => {
      const labels = choices.map((choice) => {
        const label = writeParcel(choice, out);
        // Each parcel repeats its resources, so together they can be many times the request.
        call.reserve(held + 2 * out.length);
        return label;
      });
      const bytes = endBundle({ format: FORMAT, partition } satisfies Address, labels, out).slice();
      held += bytes.length;
      return { partition, records: labels.reduce((sum, [, , records]) => sum + records, 0), bytes };
    }),
  );
}

export function readSummary(bytes: Uint8Array): { partition: number; parcels: Parcel[] } {
  const [{ format, partition }, parcels] = unbundle<Address>(bytes);
  if (format !== FORMAT) throw new Error('its records come from another release of Weir');
  return { partition, parcels };
}
