/** Turns an event into messages. Time and memory are linear in the event, whatever subjects its client provokes. */
import type { RequestInfo } from '../../cel/request.ts';
import { type Event, sizeOf } from '../../component/event.ts';
import { RECORD_NOUN } from '../../component/expressions.ts';
import { type Failure, reject } from '../../component/outcome.ts';
import {
  FORMAT,
  FORMAT_HEADER,
  type Headers,
  headerBytes,
  ID_HEADER,
  SIGNAL_HEADER,
  SUBJECT_HEADER,
} from '../../nats/format.ts';
import { covers, subjectFlaw } from '../../nats/subjects.ts';
import { MAX_PAYLOAD_BYTES } from '../../otlp/limits.ts';
import type { Payload } from '../../otlp/payload.ts';
import type { Signal } from '../../otlp/schema.ts';
import { registered, type Spec } from './spec.ts';

/** The records of one subject and signal. */
export interface Group {
  readonly subject: string;
  readonly payload: Payload;
}

/** One message, whose bytes are not made until it is sent. */
export interface Piece extends Group {
  readonly headers: Headers;
  readonly size: number;
}

export interface Plan {
  /** The messages of each subject, in order. */
  readonly queues: Piece[][];
  /** Records that fit in no message. */
  readonly oversized: number;
}

/** Every subject is checked here, so a rejection comes before anything is published. */
export function groupBySubject(event: Event, spec: Spec, request: RequestInfo | undefined): Group[] | Failure {
  const groups: Group[] = [];
  for (const payload of event) {
    const { signal } = payload;
    const subjectOf = spec.subject[signal]?.bind(payload, request);
    const allowed = new Set<string>();
    let refusal: Failure | undefined;
    // After a refusal the rest go into one group, which is thrown away.
    const checked = (subject: string): string => {
      if (allowed.has(subject)) return subject;
      refusal = refuse(subject, signal, spec);
      if (allowed.size === spec.max_subjects)
        refusal ??= reject(`the records have more than ${allowed.size} subjects`, { excess: 'size' });
      allowed.add(subject);
      return subject;
    };
    const found = subjectOf
      ? payload.groupBy((cursor) => (refusal ? '' : checked(subjectOf(cursor))))
      : new Map([[checked(`${spec.stream}.${signal}`), payload]]);
    if (refusal) return refusal;
    for (const [subject, part] of found) groups.push({ subject, payload: part });
  }
  return groups;
}

function refuse(subject: string, signal: Signal, spec: Spec): Failure | undefined {
  const flaw =
    subjectFlaw(subject) ??
    (registered(spec).some((pattern) => covers(pattern, subject)) ? undefined : 'is outside subject.register');
  if (!flaw) return undefined;
  const detail = `the subject is ${JSON.stringify(subject.slice(0, 200))}`;
  return reject(`the subject of a ${RECORD_NOUN[signal]} ${flaw}`, { detail });
}

/**
 * Cuts groups into messages of at most `limit` bytes, headers included. The same event, id and limit give the same
 * messages under the same ids. The limit is part of the id, because another limit puts other records in each message.
 */
export function planMessages(event: Event, groups: readonly Group[], id: string, limit: number): Plan | Failure {
  let serial = 0;
  const headersOf = (signal: Signal): Headers => ({
    [SIGNAL_HEADER]: signal,
    [FORMAT_HEADER]: FORMAT,
    [ID_HEADER]: `${id}-${limit.toString(36)}-${serial.toString(36).padStart(5, '0')}`,
  });
  const overhead = headerBytes(headersOf('metrics'));
  // Each message repeats its resource and scope, so a small request could otherwise become gigabytes.
  let allowance = MAX_PAYLOAD_BYTES + 2 * sizeOf(event);
  const queues = new Map<string, Piece[]>();
  let oversized = 0;
  for (const { subject, payload } of groups) {
    // A dead letter has its marker in place of the id, and must fit too.
    const marked = headerBytes({ [SIGNAL_HEADER]: payload.signal, [FORMAT_HEADER]: FORMAT, [SUBJECT_HEADER]: subject });
    const split = payload.split(limit - Math.max(overhead, marked));
    oversized += split.oversized;
    const queue = queues.get(subject) ?? [];
    queues.set(subject, queue);
    for (const piece of split.pieces) {
      const size = piece.size + overhead;
      allowance -= size;
      if (allowance < 0)
        return reject('the resources and scopes are too large to repeat in this many messages', { excess: 'size' });
      queue.push({ subject, payload: piece, headers: headersOf(piece.signal), size });
      serial++;
    }
  }
  return { queues: [...queues.values()], oversized };
}
