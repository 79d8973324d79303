/** The console's files. They hold no data, so they need no token. */
import { Hono } from 'hono';
import { files } from '../../dist/console.js';
import type { AdminEnv } from './refusal.ts';

const SERVED = [
  ['/', 'index.html', 'text/html'],
  ['/console.js', 'console.js', 'text/javascript'],
  ['/console.css', 'console.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
];

export const page = new Hono<AdminEnv>();

for (const [path, name, type] of SERVED)
  page.get(path, (c) => c.body(files[name], 200, { 'content-type': `${type}; charset=utf-8` }));
