import { expect, it } from 'vitest';
import * as z from 'zod';
import { operatorSetup } from '../../test/support/nats-operator.ts';
import { checkLogin, serverFields, serversOf } from './servers.ts';

const spec = z.strictObject(serverFields).superRefine(checkLogin);
const problems = (input) => spec.safeParse({ url: 'nats://a', ...input }).error?.issues.map(({ message }) => message);

it('takes the servers of a cluster as a list, or with commas between them', () => {
  expect(spec.parse({ url: ['nats://a', 'tls://b:1, wss://c'] }).url).toEqual(['nats://a', 'tls://b:1', 'wss://c']);
  expect(problems({ url: 'https://a' })).toEqual([expect.stringContaining('wss:// or ws:// or tls:// or nats://')]);
});

it('reads a login from a URL, unless the spec has its own', () => {
  expect(serversOf({ url: ['nats://me:p%40ss@a', 'nats://100%@b'] })).toMatchObject([
    { user: 'me', password: 'p@ss' },
    { token: '100%' },
  ]);
  expect(serversOf({ url: ['nats://me:pass@a'], token: 't' })).toMatchObject([{ token: 't', user: undefined }]);
});

it('keeps a password that has a bare % beside characters that a URL escapes', () => {
  expect(serversOf({ url: ['nats://me:5%x=é@a'] })).toMatchObject([{ password: '5%x=é' }]);
});

it('refuses two logins, and a password without a user', () => {
  expect(problems({ token: 't', user: 'u' })).toEqual(['set only one of token, user and creds']);
  expect(problems({ password: 'p' })).toEqual(['a password needs a user']);
});

it('reads creds however they were pasted, and says so when they are a path', () => {
  const { creds } = operatorSetup();
  for (const pasted of [
    creds.trim(),
    creds.replaceAll('\n', '\r\n'),
    creds.replaceAll('\n', '\\n'),
    `\ufeff${creds}`,
  ]) {
    expect(spec.parse({ url: 'nats://a', creds: pasted }).creds).toBe(creds);
  }
  expect(problems({ creds: './user.creds' })).toEqual([expect.stringContaining('not its path')]);
});
