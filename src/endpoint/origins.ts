import * as z from 'zod';
import { invalid } from '../component/fields.ts';
import { literal } from '../util/text.ts';

const PATTERN = /^([a-z][a-z\d+.-]*):\/\/(\*\.)?([a-z\d._-]+|\[[a-f\d:]+\])(:\d+|:\*)?\/?$/;
const DEFAULT_PORTS: Record<string, string> = { http: ':80', https: ':443' };

/** One entry of `cors.origins`, as a test of the `Origin` header. */
export const originPattern = z.string().transform((text, context) => {
  if (text === '*') return /^/;
  if (text === 'null') return /^null$/;
  const [, scheme, subdomains, host, port = ''] = PATTERN.exec(text.trim().toLowerCase()) ?? [];
  if (!host)
    return invalid(
      context,
      `"${text}" is not an origin; write https://example.com, https://*.example.com, http://localhost:* or *`,
    );
  const ports = port === ':*' ? '(:\\d+)?' : port === DEFAULT_PORTS[scheme] ? '' : port;
  return new RegExp(
    `^${literal(scheme)}://${subdomains ? '[a-z\\d_-][a-z\\d._-]*\\.' : ''}${literal(host)}${ports}$`,
    'i',
  );
});
