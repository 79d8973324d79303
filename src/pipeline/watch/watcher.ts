/**
 * Shows one node's records to the taps, follows and tops that are open. The builder calls it only while there is one.
 * Nothing here throws: a watch that goes wrong is cut off, and the records go on.
 */
import type { RequestInfo } from '../../cel/request.ts';
import { countRecords, type Event } from '../../component/event.ts';
import { messageOf } from '../../component/outcome.ts';
import type { Witness } from '../../component/resident.ts';
import type { Cursor } from '../../otlp/cursor.ts';
import { originsOf, trace } from '../../otlp/edit/trail.ts';
import type { Payload } from '../../otlp/payload.ts';
import type { Labelled, Topology } from '../../topology/topology.ts';
import { shorten } from '../../util/text.ts';
import type { Services } from '../services.ts';
import type { Findings, Follow, Watch } from './findings.ts';
import { WatchedNode } from './node.ts';
import { shownRecord } from './record.ts';
import type { Fate, FollowStep, Sample, SeenRequest } from './seen.ts';
import { ranking } from './top.ts';
import { eachResult, leadChanged, leadMade, type Matched, matchesIn, payloadLike, type Result } from './tracing.ts';

const MAX_RULE = 600;

/** What one follow may have read from storage between two reports, only to test it. */
const MAX_STORED_BYTES = 8 * 1024 * 1024;

/** The records that it may have tried alone in that time. */
const MAX_TRIED = 1000;

type Request = RequestInfo | undefined;
/** `time` is by default the present. */
export type Ending = readonly [fate: Fate, reason: string, time?: number];

const seenRequest = ({ ip, country, user_agent, origin }: RequestInfo, key: string): SeenRequest => ({
  key,
  ip: shorten(ip, 100),
  country,
  user_agent: shorten(user_agent, 500),
  origin: shorten(origin, 300),
});

export class Watcher implements Witness {
  private readonly about: WatchedNode;
  private readonly tenant: string | undefined;

  constructor(
    private readonly node: Labelled,
    private readonly topology: Topology,
    private readonly services: Services,
  ) {
    this.about = new WatchedNode(topology, node);
    this.tenant = services.tenant?.name;
  }

  /** A stage is about to work on the event. */
  entering(event: Event): void {
    for (const payload of event) trace(payload);
  }

  /** For the taps and tops: the records leave the node, or its destination has taken them. */
  left(event: Event, request: Request): void {
    const { id, role } = this.node;
    this.each((findings, watch) => {
      if (watch.kind === 'follow' || (watch.node === undefined ? role !== 'source' : watch.node !== id)) return;
      for (const payload of event) {
        if (watch.kind === 'top') {
          const rank = findings.compiled(() => ranking(watch.by, findings));
          rank(payload, this.tenant ?? '', this.about.masks.after);
        } else
          for (const cursor = payload.cursor(); findings.hasRoom(id) && cursor.next(); )
            findings.keep(id, () => this.sample(findings, cursor, 'after', request));
      }
    });
  }

  /** The node has made `output` of `input`, and a route takes `taken` of that. What is gone is gone for `reason`. */
  passed(input: Event, output: Event, taken: Event, reason: string, request: Request): void {
    this.keepTrack(input, output, request);
    this.follow(input, request, (matched) => {
      const { payload } = matched.records;
      const made = payloadLike(output, payload);
      const routed = payloadLike(taken, payload);
      if (made === payload && routed === payload) return this.steps(matched, ['passed', '']);
      const isTaken = new Uint8Array(made?.count ?? 0).fill(routed === made ? 1 : 0);
      if (made && routed && routed !== made)
        for (const position of originsOf(made, routed) ?? []) isTaken[position] = 1;
      eachResult(matched, made, (position, result) => {
        if (!result) this.step(matched, position, ['dropped', reason]);
        else if (isTaken[result.position] === 0) this.step(matched, position, ['dropped', 'unrouted'], result);
        else this.step(matched, position, ['passed', ''], result);
      });
    });
  }

  changed(before: Payload, after: Payload): void {
    this.keepTrack([before], [after], undefined);
    this.follow([before], undefined, (matched) =>
      eachResult(matched, after, (position, result) => {
        if (result && result.records.id(result.position) !== matched.records.id(position))
          this.step(matched, position, ['changed', ''], result);
      }),
    );
  }

  dropped(reason: string, event: Event, request?: Request): void {
    this.ended(event, 'dropped', reason, request);
  }

  /** All of the records have the same fate, and the node has not changed them. */
  ended(event: Event, fate: Fate, reason: string, request?: Request): void {
    this.follow(event, request, (matched) => this.steps(matched, [fate, reason]));
  }

  /** The step has the time at which the records came, because the node may have dealt with them before its commit ended. */
  stored(event: Event, reason: string, request: Request, came: number): void {
    this.follow(event, request, (matched) => this.steps(matched, ['stored', reason, came]));
  }

  /** As `ended`, for a node that can tell a record's fate only by trying it alone. */
  endedEach(event: Event, endingOf: (record: Payload) => Ending, request: Request): void {
    this.follow(event, request, (matched) => {
      const { findings, positions, records } = matched;
      const tried = positions.subarray(0, findings.hasRoom(this.node.id) ? MAX_TRIED - findings.spent.tried : 0);
      findings.spent.tried += tried.length;
      for (const position of tried)
        this.step(matched, position, endingOf(records.payload.slice(position, position + 1)));
      findings.missed += positions.length - tried.length;
    });
  }

  /** As `ended`, for stored records that nothing else has a reason to read. */
  endedUnread(bytes: number, read: () => Event, fate: Fate, reason: string): void {
    let event: Event | undefined;
    this.each((findings, watch) => {
      if (!this.concerns(watch) || (watch.fate ?? fate) !== fate) return;
      findings.spent.storedBytes += bytes;
      if (findings.spent.storedBytes > MAX_STORED_BYTES) {
        findings.problem = `too many stored records left ${this.shownId} at once to test them all: ${reason}`;
        return;
      }
      event ??= read();
      for (const matched of matchesIn(findings, event, undefined, this.tenant)) this.steps(matched, [fate, reason]);
    });
  }

  /** The node is about to send records that it has made of many. */
  made(event: Event): void {
    this.each((findings) => leadMade(findings, event, this.tenant));
  }

  /** A sink has taken the event, but for a number of its records that it does not name. */
  delivered(event: Event, unnamed: number, reason: string, request: Request): void {
    const count = countRecords(event);
    const doubt = `${unnamed} of the ${count} records sent together were left out as ${reason}, and this may be one`;
    if (unnamed >= count) this.dropped(reason, event, request);
    else this.ended(event, 'delivered', unnamed > 0 ? doubt : '', request);
  }

  private get shownId(): string {
    return this.topology.mask(this.node.id);
  }

  private each(work: (findings: Findings, watch: Watch) => void): void {
    for (const findings of this.services.meters.watches.active) {
      try {
        if (!findings.cutOff) work(findings, findings.watch);
      } catch (error) {
        findings.cut(`it was cut off at ${this.shownId}: ${this.topology.mask(messageOf(error))}`);
      }
    }
  }

  private concerns(watch: Watch): watch is Follow {
    return watch.kind === 'follow' && (watch.node === undefined || watch.node === this.node.id);
  }

  private follow(event: Event, request: Request, tell: (matched: Matched) => void): void {
    this.each((findings, watch) => {
      if (this.concerns(watch)) for (const matched of matchesIn(findings, event, request, this.tenant)) tell(matched);
    });
  }

  private keepTrack(input: Event, output: Event, request: Request): void {
    const atEntry = this.node.role === 'stream';
    this.each((findings) => leadChanged(findings, input, output, request, this.tenant, atEntry));
  }

  /** The same step for every record, unchanged. Those that there is no room for are only counted. */
  private steps(matched: Matched, ending: Ending): void {
    const { findings, positions } = matched;
    if (((findings.watch as Follow).fate ?? ending[0]) !== ending[0]) return;
    let shown = 0;
    while (shown < positions.length && findings.hasRoom(this.node.id)) this.step(matched, positions[shown++], ending);
    findings.missed += positions.length - shown;
  }

  private step(
    { findings, records, request }: Matched,
    position: number,
    [ending, reason, time]: Ending,
    result?: Result,
  ): void {
    const wanted = (findings.watch as Follow).fate;
    if (!wanted && !findings.hasRoom(this.node.id)) return void findings.missed++;
    const rewritten = result !== undefined && result.records.payload.backing !== records.payload.backing;
    const changed = rewritten && result.records.id(result.position) !== records.id(position);
    const fate = changed && ending === 'passed' ? 'changed' : ending;
    if ((wanted ?? fate) !== fate) return;
    findings.keep(this.node.id, (): FollowStep => {
      const { signal } = records.payload;
      const came = this.sample(findings, records.at(position), 'before', request);
      const rule = fate === 'dropped' || fate === 'changed' ? this.about.rule(signal, reason) : '';
      const step = {
        ...came,
        time: time ?? came.time,
        fate,
        reason,
        ...(rule && { rule: shorten(this.topology.mask(rule), MAX_RULE) }),
        id: records.id(position),
        ...(result?.part && { part: result.part }),
      };
      if (!changed) return step;
      const id = result.records.id(result.position);
      const left = this.sample(findings, result.records.at(result.position), 'after', request);
      return { ...step, ...left, id, from: step.id, before: came.json };
    });
  }

  private sample({ bounds }: Findings, cursor: Cursor, when: 'before' | 'after', request: Request): Sample {
    const { tenant } = this;
    return {
      node: this.shownId,
      time: this.services.facilities.clock.now(),
      signal: cursor.signal,
      ...shownRecord(cursor, this.about.masks[when], bounds.recordBytes),
      ...(tenant !== undefined && { tenant }),
      ...(request && { request: seenRequest(request, tenant ?? this.topology.mask(request.key)) }),
      ...(request && { source: this.topology.mask(request.source) }),
    };
  }
}
