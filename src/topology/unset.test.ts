import { expect, test } from 'vitest';
import { topologyText } from '../../test/support/client.ts';
import { builtIn } from '../create-worker.ts';
import { load } from './load.ts';

async function errorsOf(stream) {
  const { topology, problems, unset } = await load(topologyText(stream), {
    file: 'f',
    env: {},
    components: builtIn,
    allowUnset: true,
  });
  return {
    loads: topology !== undefined,
    unset,
    errors: problems.filter(({ severity }) => severity === 'error').map(({ message }) => message),
  };
}

const nats = (spec) => ({ name: 'n', type: 'nats', spec: { url: '${env:NATS}', stream: 't', ...spec } });

test('keys, numbers, durations and URLs may be unset', async () => {
  const { loads, unset, errors } = await errorsOf({
    spec: {
      keys: [
        { name: 'a', key: '${env:A}' },
        { name: 'b', key: '${env:B}' },
      ],
    },
    stages: [{ name: 'b', type: 'batch', spec: { max_records: '${env:N}', timeout: '${env:T}' } }],
    sinks: [nats(), { name: 'o', type: 'otlp', spec: { url: '${env:URL}' } }],
  });
  expect([loads, errors, unset.toSorted()]).toEqual([true, [], ['A', 'B', 'N', 'NATS', 'T', 'URL']]);
});

test('a secret that must have a certain form is no error, and hides none', async () => {
  expect(await errorsOf({ sinks: [nats({ creds: '${env:CREDS}' })] })).toMatchObject({ loads: true, errors: [] });
  expect((await errorsOf({ sinks: [nats({ creds: '${env:CREDS}', straem: 1 })] })).errors).toEqual([
    expect.stringContaining('straem'),
  ]);
});

test('a variable that a stage cannot do without is reported as not set', async () => {
  const stages = [{ name: 'b', type: 'batch', spec: { on_reject: '${env:MODE}' } }];
  expect(await errorsOf({ stages, sinks: [nats()] })).toMatchObject({
    loads: false,
    errors: ['the variable MODE is not set'],
  });
});

test.for([
  ['a required number', { stages: [{ name: 's', type: 'sample', spec: { rate: '${env:X}' } }] }],
  ['half of a rate limit', { spec: { rate_limit: [{ requests: '${env:X}', window: '1s' }] } }],
  ['an origin', { spec: { cors: { origins: ['${env:X}'] } } }],
  ['a route', { routes: { a: '${env:X}' }, sinks: [{ ...nats(), route: 'a' }] }],
  [
    'what a step sets',
    { stages: [{ name: 't', type: 'transform', spec: { steps: [{ set: 'body', value: '${env:X} * 2' }] } }] },
  ],
  [
    'a path, beside a source on the default one',
    {
      sources: [
        { name: 'a', type: 'otlp' },
        { name: 'b', type: 'otlp', spec: { path: '/${env:X}' } },
      ],
      streams: [],
    },
  ],
  ['a switch', { active: '${env:X}' }],
  ['a choice of a sink', { sinks: [nats({ stream_config: { retention: '${env:X}' } })] }],
])('%s may be unset', async ([, fields]) => {
  expect(await errorsOf(fields.streams ? fields : { sinks: [nats()], ...fields })).toMatchObject({
    loads: true,
    errors: [],
  });
});

test('where variables must be set, an unset list of URLs is one error', async () => {
  const { problems } = await load(topologyText({ sinks: [nats()] }), { file: 'f', env: {}, components: builtIn });
  expect(problems.filter(({ severity }) => severity === 'error')).toMatchObject([{ variable: 'NATS' }]);
});

test('an unset type is reported as not set', async () => {
  expect((await errorsOf({ sinks: [{ name: 'a', type: '${env:X}' }] })).errors).toEqual(['the variable X is not set']);
});

test('the rest of a sink whose address is unset is still checked', async () => {
  const sinks = [nats({ subject: { logs: "'t.' + request.origin" } })];
  const options = { file: 'f', env: {}, components: builtIn, allowUnset: true };
  const { problems } = await load(topologyText({ sinks }), options);
  expect(problems.map(({ message }) => message)).toContainEqual(expect.stringContaining('no validator checks'));
});
