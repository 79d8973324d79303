import { expect, test } from 'vitest';
import { addressReader } from './address.ts';

function addressOf(trusted, peer, forwarded, complain = () => {}) {
  const headers = { 'cf-connecting-ip': '192.0.2.66', ...(forwarded && { 'x-forwarded-for': forwarded }) };
  const request = Object.assign(new Request('http://weir/', { headers }), { cf: { clientIp: peer } });
  return addressReader({ env: { WEIR_SELF_HOSTED: 'true', WEIR_TRUSTED_PROXIES: trusted }, complain })(request);
}

test.for([
  ['the peer, when no proxy is trusted', null, '198.51.100.1:4000', '192.0.2.9', '198.51.100.1'],
  ['the peer, when it is not the trusted proxy', '10.0.0.0/8', '198.51.100.1:4000', '192.0.2.9', '198.51.100.1'],
  [
    'what the proxy added, and not what the client claimed',
    '10.0.0.1',
    '10.0.0.1:4000',
    '192.0.2.9, 203.0.113.5',
    '203.0.113.5',
  ],
  [
    'the one before a chain of proxies',
    '10.0.0.0/8, ::1',
    '[::1]:4000',
    '192.0.2.9, 2001:DB8::5, 10.2.3.4',
    '2001:db8::5',
  ],
  ['IPv4 on a dual-stack socket', '10.0.0.1', '[::ffff:10.0.0.1]:4000', '203.0.113.5:712', '203.0.113.5'],
  ['the proxy, when it names nobody', '10.0.0.1', '10.0.0.1:4000', undefined, '10.0.0.1'],
  ['the proxy, when what it names is no address', '10.0.0.1', '10.0.0.1:4000', '192.0.2.9, unknown', '10.0.0.1'],
  ['empty, when the peer has no address', '10.0.0.1', undefined, '192.0.2.9', ''],
])('self-hosted, the address is %s', ([, trusted, peer, forwarded, expected]) => {
  expect(addressOf(trusted, peer, forwarded)).toBe(expected);
});

test('an entry that is no range is reported, and trusts nobody', () => {
  const said = [];
  expect(addressOf('localhost', '127.0.0.1:1', '192.0.2.9', (line) => said.push(line))).toBe('127.0.0.1');
  expect(said).toEqual([expect.stringContaining('"localhost" in WEIR_TRUSTED_PROXIES')]);
});
