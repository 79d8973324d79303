/** What sinks' requests have in common: spec fields, an address with its headers, and bodies cut to size. */
import { Buffer } from 'node:buffer';
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { headers, timeout } from '../component/fields.ts';
import type { HttpRequest } from '../component/network.ts';
import type { Parcel } from './http-delivery.ts';

export const timeoutField = timeout.prefault('5s').describe('The longest wait for the destination to accept an event.');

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

/** A `%` that starts no escape stays as it is. */
const percentDecode = (text: string): string =>
  text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

export interface BodyLimits {
  /** Of a body before compression, counting one byte between texts and two around them. */
  readonly maxBytes: number;
  /** Of one text; `maxBytes` when missing. */
  readonly maxRecordBytes?: number;
  readonly maxRecords?: number;
}

/** Gathers one text per record into parcels. Only the texts of one parcel are held at a time. */
export function* packTexts<T extends string | { readonly bytes: number }>(
  texts: Iterable<T>,
  { maxBytes, maxRecordBytes = maxBytes, maxRecords = Number.POSITIVE_INFINITY }: BodyLimits,
  request: (texts: T[]) => HttpRequest,
): Generator<Parcel> {
  const largest = Math.min(maxRecordBytes, maxBytes - 2);
  let held: T[] = [];
  let total = 1;
  for (const text of texts) {
    const bytes = typeof text === 'string' ? Buffer.byteLength(text) : text.bytes;
    if (held.length > 0 && (bytes > largest || total + bytes + 1 > maxBytes || held.length === maxRecords)) {
      yield { count: held.length, request: request(held) };
      held = [];
      total = 1;
    }
    if (bytes > largest) yield { count: 1 };
    else {
      held.push(text);
      total += bytes + 1;
    }
  }
  if (held.length > 0) yield { count: held.length, request: request(held) };
}
