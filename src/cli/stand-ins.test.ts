import { expect, test } from 'vitest';
import { topologyText } from '../../test/support/client.ts';
import { builtIn } from '../create-worker.ts';
import { loadWithStandIns } from './stand-ins.ts';

async function errorsOf(stream) {
  const { topology, problems, unset } = await loadWithStandIns(
    { file: 'f', text: topologyText(stream) },
    { env: {}, components: builtIn },
  );
  return {
    loads: topology !== undefined,
    unset,
    errors: problems.filter(({ severity }) => severity === 'error').map(({ message }) => message),
  };
}

const nats = (spec) => ({ name: 'n', type: 'nats', spec: { url: '${env:NATS}', stream: 't', ...spec } });

test('keys, numbers, durations and URLs each get a value that fits', async () => {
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

test('a secret that nothing can stand in for is no error, and hides none', async () => {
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
