/** What sinks' requests have in common: spec fields, an address with its headers, and bodies cut to size. */
import { Buffer } from 'node:buffer';
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { headers } from '../component/fields.ts';
import type { HttpRequest } from '../component/network.ts';
import { percentDecode } from '../util/url-parts.ts';
import type { Parcel, Reserve } from './http-destination.ts';

export const headersField = headers.default({}).describe('Headers to send with every request.');

export const compressionField = z.enum(['none', 'gzip']).default('none').describe('How request bodies are compressed.');

export const basicAuthorization = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

export interface Target {
  readonly contentType: string;
  readonly compression?: 'none' | 'gzip';
  /** The user's own. They replace the defaults, in any letter case. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Added to the address's path, before its query. */
  readonly path?: string;
}

/** Works out the URL and the headers once. `user:password@` in the address becomes basic authentication. */
export function requestsTo(address: string, target: Target): (body: Uint8Array | string) => HttpRequest {
  const parsed = new URL(address);
  const fields: Record<string, string> = { 'content-type': target.contentType, 'user-agent': 'weir' };
  if (parsed.username || parsed.password) {
    fields.authorization = basicAuthorization(percentDecode(parsed.username), percentDecode(parsed.password));
  }
  for (const [name, value] of Object.entries(target.headers ?? {})) fields[name.toLowerCase()] = value;
  const path = target.path ? parsed.pathname.replace(/\/+$/, '') + target.path : parsed.pathname;
  const url = parsed.origin + path + parsed.search;
  if (target.compression !== 'gzip') return (body) => ({ url, headers: fields, body });
  fields['content-encoding'] = 'gzip';
  return (body) => ({ url, headers: fields, body: gzip(body) });
}

/** The fastest level: telemetry repeats itself, so higher ones cost much and save little. */
export const gzip = (body: Uint8Array | string): Uint8Array => gzipSync(body, { level: 1 });

export interface BodyLimits {
  /** Of a body before compression, counting one byte between texts and two around them. */
  readonly maxBytes: number;
  /** Of one text; `maxBytes` when missing. */
  readonly maxRecordBytes?: number;
  readonly maxRecords?: number;
}

/** The texts, the body that is made of them, and its compressed form. */
const BODY_COPIES = 3;

/** Memory is reserved in steps of this much text. */
const RESERVE_STEP = 256 * 1024;

/** Gathers one text per record into parcels. Only the texts of one parcel are held at a time. */
export function* packTexts<T extends string | { readonly bytes: number }>(
  texts: Iterable<T>,
  { maxBytes, maxRecordBytes = maxBytes, maxRecords = Number.POSITIVE_INFINITY }: BodyLimits,
  request: (texts: T[]) => HttpRequest,
  reserve?: Reserve,
): Generator<Parcel> {
  const largest = Math.min(maxRecordBytes, maxBytes - 2);
  let held: T[] = [];
  let total = 1;
  let covered = RESERVE_STEP;
  for (const text of texts) {
    const bytes = typeof text === 'string' ? Buffer.byteLength(text) : text.bytes;
    if (held.length > 0 && (bytes > largest || total + bytes + 1 > maxBytes || held.length === maxRecords)) {
      yield { count: held.length, request: request(held) };
      held = [];
      total = 1;
      covered = RESERVE_STEP;
    }
    if (bytes > largest) yield { count: 1 };
    else {
      held.push(text);
      total += bytes + 1;
      if (total <= covered) continue;
      covered = total + RESERVE_STEP;
      reserve?.(BODY_COPIES * covered);
    }
  }
  if (held.length > 0) yield { count: held.length, request: request(held) };
}
