import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read } from '../../../test/support/reference.ts';
import { scratchDirectory } from '../../../test/support/serve.ts';
import { readTenants } from './file.ts';

const file = join(scratchDirectory(), 'tenants');

function tenantsIn(contents: string | Buffer) {
  writeFileSync(file, contents);
  return readTenants(file);
}

const ZOE = { name: 'Zoë', keys: ['007'], attributes: { plan: 'a, "b"' }, values: { url: 'https://a.example' } };
const PLAIN = 'name,key,url,attributes.plan\nZoë,007,https://a.example,"a, ""b"""\n';

test.for([
  ['plainly', PLAIN, 2],
  ['by Excel', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`, 2],
  ['as Unicode text', Buffer.from(`\ufeff${PLAIN.replace(/,(?! )/g, '\t')}`, 'utf16le'), 2],
  ['with semicolons', `sep=;\n${PLAIN.replace(/,(?! )/g, ';')}`, 3],
  ['below a title', `"Customers,\nin March",,\n,,\n${PLAIN}\n,,,\n`, 5],
  ['as typed', ' Name , Key , values.url , attributes.plan ,\nZoë, 007, https://a.example,"a, ""b""",', 2],
  ['as JSON', `[\n${JSON.stringify(ZOE)}]`, 2],
  ['as the body of an import', `{ "tenants": [\n\n${JSON.stringify(ZOE)}] }`, 3],
])('a file that is saved %s gives the tenant and its line', ([, contents, line]) => {
  expect(tenantsIn(contents)).toEqual({ rows: [{ line, tenant: ZOE }], faults: [] });
});

test('every bad row is reported by its line, and none is quoted', () => {
  const rows = [
    'name,keys,token',
    'a,"k1\nk2",t',
    'b,k3,secret,more',
    'c,,t',
    'd,1.23457E+19,t',
    'é,k4,t',
    'f,k5,"secret',
  ];
  const read = tenantsIn(Buffer.from(rows.join('\n'), 'latin1'));
  expect(read.rows).toEqual([{ line: 2, tenant: { name: 'a', keys: ['k1', 'k2'], values: { token: 't' } } }]);
  expect(read.faults).toEqual(
    ['no heading', 'no key', 'exponent', 'UTF-8', 'quote'].map((word, i) => ({
      line: i + 4,
      message: expect.stringContaining(word),
    })),
  );
  expect(JSON.stringify(read.faults)).not.toContain('secret');
});

test.for([
  ['a,k1,t\n', 'no row of headings'],
  ['name,url,values.url\na,b,c', 'is there twice'],
  ['name,key\n', 'holds no tenant'],
  ['{ "tenants": null }', 'holds no tenant'],
  ['[{ "name": "a",\n "keys": ["secret" }]', ':2:'],
])('%j is refused as a whole', ([contents, words]) => expect(() => tenantsIn(contents)).toThrow(words));

test("the manual's example is read", () => {
  const { rows, faults } = tenantsIn(/```csv\n(.*?)```/s.exec(read('docs/tenants.md'))[1]);
  expect([faults, rows[1].tenant.values.token]).toEqual([[], 'another, with a comma']);
});
