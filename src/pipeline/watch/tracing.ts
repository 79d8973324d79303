/** Finds the records that a follow is about, and keeps track of them through the nodes that change them. */
import type { RequestInfo } from '../../cel/request.ts';
import type { Event } from '../../component/event.ts';
import type { Cursor } from '../../otlp/cursor.ts';
import { originsOf } from '../../otlp/edit/trail.ts';
import type { Payload, Positions } from '../../otlp/payload.ts';
import type { Findings, Follow } from './findings.ts';
import { type Lead, sizeAt } from './leads.ts';
import { type Matcher, matcher } from './matching.ts';
import { identifier } from './record.ts';

/** The records that a stage has made, as opposed to changed, which a trial follows. */
const MAX_MADE = 50;

type Request = RequestInfo | undefined;

const matcherOf = (findings: Findings): Matcher =>
  findings.compiled(() => matcher((findings.watch as Follow).where, findings));

export const payloadLike = (event: Event, { signal }: Payload): Payload | undefined =>
  event.find((payload) => payload.signal === signal);

/** Tests positions, which must be asked for in rising order. */
function among(positions: ArrayLike<number>): (position: number) => boolean {
  let at = 0;
  return (position) => {
    while (at < positions.length && positions[at] < position) at++;
    return positions[at] === position;
  };
}

/** A payload with the means to point at its records and to name them. */
class Records {
  private readonly cursor: Cursor;
  readonly idOf: (cursor: Cursor) => string;

  constructor(
    readonly payload: Payload,
    readonly tenant: string | undefined,
  ) {
    this.cursor = payload.cursor();
    this.idOf = identifier(payload, tenant);
  }

  at(position: number): Cursor {
    return this.cursor.seek(position);
  }

  id(position: number): string {
    return this.idOf(this.at(position));
  }

  lead(position: number): Lead {
    return [this.id(position), sizeAt(this.at(position))];
  }
}

/** The records of one payload that one follow has matched. */
export interface Matched {
  readonly findings: Findings;
  readonly records: Records;
  readonly positions: Positions;
  readonly request: Request;
}

/** What a record became. */
export interface Result {
  readonly records: Records;
  readonly position: number;
  readonly part: number;
}

/** The records that the follow's expression matches, and its leads. */
export function matchesIn(findings: Findings, event: Event, request: Request, tenant: string | undefined): Matched[] {
  const { leads, isTrial } = findings;
  const found: Matched[] = [];
  for (const payload of event) {
    const own = matcherOf(findings).matches(payload, request);
    if (own.length === 0 && leads.isEmpty) continue;
    const records = new Records(payload, tenant);
    const isOwn = among(own);
    const positions = leads.isEmpty
      ? own
      : payload.positions((cursor) => isOwn(cursor.position) || leads.has(cursor, records.idOf));
    // A trial's request notes which of its fields are read.
    if (positions.length > 0) found.push({ findings, positions, records, request: isTrial ? undefined : request });
  }
  return found;
}

/** Calls `visit` for each record of `output` that was made of a matched one, and without a result where there is none. */
export function eachResult(
  { records: input, positions }: Matched,
  output: Payload | undefined,
  visit: (position: number, result?: Result) => void,
): void {
  const records = output === input.payload ? input : output && new Records(output, input.tenant);
  // An edit that leaves no trail keeps every record in its place.
  const origins = records && (originsOf(input.payload, records.payload) ?? Array.from(Array(output?.count).keys()));
  let at = 0;
  for (const position of positions) {
    while (origins && origins[at] < position) at++;
    let part = 0;
    for (; records && origins?.[at] === position; at++) visit(position, { records, position: at, part: part++ });
    if (part === 0) visit(position);
  }
}

/**
 * Adds a lead for each followed record that the expression may not find again further down: because the node has
 * changed it or, at a stream's entry, because the expression reads the request, which is not known below a batch.
 */
export function leadChanged(
  findings: Findings,
  input: Event,
  output: Event,
  request: Request,
  tenant: string | undefined,
  atEntry: boolean,
): void {
  if (findings.watch.kind !== 'follow' || findings.watch.where === 'true') return;
  const { matches, readsRequest } = matcherOf(findings);
  for (const payload of input) {
    const made = payloadLike(output, payload);
    const byRequest = readsRequest(payload.signal);
    if (!made || (made.backing === payload.backing && !(byRequest && atEntry))) continue;
    for (const matched of matchesIn(findings, [payload], request, tenant)) {
      const stillMatches = among(byRequest ? [] : matches(made, request));
      eachResult(matched, made, (_, result) => {
        if (!result || stillMatches(result.position)) return;
        if (findings.spent.leads++ >= findings.bounds.samples) findings.missed++;
        else findings.leads.add(result.records.lead(result.position));
      });
    }
  }
}

/** For a trial, adds a lead for the first records that a node has made of many. */
export function leadMade({ isTrial, leads }: Findings, event: Event, tenant: string | undefined): void {
  for (const payload of isTrial ? event : []) {
    const records = new Records(payload, tenant);
    for (let i = 0; i < Math.min(payload.count, MAX_MADE); i++) leads.add(records.lead(i));
  }
}
