/** What sinks' requests have in common: spec fields, an address with its headers, and compression. */
import { Buffer } from 'node:buffer';
import * as z from 'zod';
import { headers } from '../component/fields.ts';
import type { HttpRequest } from '../component/network.ts';
import { zlib } from '../util/libraries.ts';
import { percentDecode } from '../util/url-parts.ts';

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
export const gzip = (body: Uint8Array | string): Uint8Array => zlib().gzipSync(body, { level: 1 });
