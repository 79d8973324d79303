/** The console's files. They hold no data, so they need no token. */
import { Buffer } from 'node:buffer';
import { Hono } from 'hono';
import { packed } from '../../dist/console.js';
import { lazy } from '../util/lazy.ts';
import { zlib } from '../util/libraries.ts';
import type { AdminEnv } from './refusal.ts';

const SERVED = [
  ['/', 'index.html', 'text/html'],
  ['/console.js', 'console.js', 'text/javascript'],
  ['/console.css', 'console.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
];

const files = lazy(
  (): Record<string, string> => JSON.parse(zlib().gunzipSync(Buffer.from(packed, 'base64')).toString()),
);

export const page = new Hono<AdminEnv>();

for (const [path, name, type] of SERVED)
  page.get(path, (c) => c.body(files()[name], 200, { 'content-type': `${type}; charset=utf-8` }));
