import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { seeded } from '../../test/support/arbitrary.ts';
import { loadTopology } from '../../test/support/pipeline.ts';
import { fromPackage } from '../cli/package-root.ts';

const examples = readdirSync(fromPackage('infra/examples'))
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => readFileSync(fromPackage(`infra/examples/${name}`), 'utf8'));

const env = new Proxy({}, { get: () => 'https://x.example', getOwnPropertyDescriptor: () => ({ configurable: true }) });
const odd = fc.constantFrom(
  undefined,
  null,
  '',
  ' ',
  'x',
  '(',
  0,
  -1,
  1.5,
  true,
  [],
  [[]],
  [{}],
  {},
  { logs: {} },
  '${env:',
);

const places = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
    : [];

async function expectLoadedOrExplained(text) {
  const { topology, problems } = await loadTopology(text, env);
  expect(topology === undefined).toBe(problems.some(({ severity }) => severity === 'error'));
  for (const { line, message } of problems)
    expect([line > 0, /undefined|\[object|Invalid input/.test(message) && message]).toEqual([true, false]);
}

test('any value in any place of a topology gives a topology or problems in plain words', async () => {
  const change = fc.array(fc.tuple(fc.nat(), odd), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...examples), change, (example, changes) => {
      const document = parse(example);
      const all = places(document);
      for (const [at, value] of changes) Reflect.set(...all[at % all.length], value);
      return expectLoadedOrExplained(JSON.stringify(document));
    }),
    seeded(250),
  );
});

test('any slip of the keyboard gives a topology or problems in plain words', async () => {
  const slip = fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom('', ...' \n\t:-{}[]"\'#&*!|>,'));
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...examples), slip, (text, [where, length, typed]) => {
      const at = where % text.length;
      return expectLoadedOrExplained(text.slice(0, at) + typed + text.slice(at + length));
    }),
    seeded(150),
  );
});
