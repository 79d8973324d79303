import { expect, test } from 'vitest';
import { isPublic } from './reach.ts';

test.for([
  'localhost',
  'LOCALHOST.',
  'a.localhost',
  'collector',
  'nats.default.svc.cluster.local',
  '127.0.0.2',
  '0x7f.1',
  '0.0.0.0',
  '10.1.2.3',
  '172.31.0.1',
  '192.168.0.1',
  '100.64.0.1',
  '[::1]',
  '[fd00::1]',
  '[::ffff:a00:1]',
])('%s is out of a Worker’s reach', (host) => {
  expect(isPublic(host)).toBe(false);
});

test.for(['otlp.vendor.example', 'localhost.example.com', '10.example.com', '172.32.0.1', '[2600::1]'])(
  '%s is public',
  (host) => {
    expect(isPublic(host)).toBe(true);
  },
);
