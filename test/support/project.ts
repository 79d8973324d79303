/** A user's project, and the commands run in it. */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fromPackage } from '../../src/cli/package-root.ts';
import { topologyText } from './client.ts';
import { read } from './reference.ts';
import { scratchDirectory, spawnWeir } from './serve.ts';

export const weirIn = (cwd: string, args: string[], env = {}) => spawnWeir(args, { cwd, env }).exited;

export function writeFiles(cwd: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return cwd;
}

/** A stage `shout`, which is async and has a spec, and a topology that uses it below a batch. */
export const OWN_STAGE = {
  'worker.ts': `
    import { createWorker, defineStage, fromPlain, Rejection, toPlain, z } from 'weir';
    import topology from './weir.yaml';

    const shout = defineStage({
      spec: z.strictObject({ end: z.string().default('!') }),
      create: ({ end }) => async (item) => {
        if (item.signal !== 'logs') return;
        const body = String(await toPlain(item.record.body));
        if (body === 'whisper') throw new Rejection('too quiet');
        item.record.body = fromPlain(body.toUpperCase() + end);
      },
    });

    export { WeirControl, WeirObject } from 'weir';
    export default createWorker({ topology, stages: { shout } });`,
  'weir.yaml': topologyText({
    spec: { keys: [{ name: 'apps', key: '${env:INGEST_KEY}' }] },
    stages: [
      { name: 'batch', type: 'batch', spec: { timeout: '10ms' } },
      { name: 'loud', type: 'shout', when: { logs: 'record.severity_number < 17' } },
    ],
    sinks: [{ name: 'console', type: 'debug' }],
  }),
  'weir.test.yaml': `tests:
    - { name: shouts, input: { logs: [{ body: hi }] }, expect: { console: { logs: [{ body: HI! }] } } }
    - { name: refuses, input: { logs: [{ body: whisper }] }, outcome: reject }`,
  '.dev.vars': 'INGEST_KEY=local-secret-key\n',
};

/** As `weir init` and `npm install` leave it, with these files on top. */
export function projectWith(files: Record<string, string>) {
  const cwd = writeFiles(scratchDirectory(), {
    'wrangler.toml': read('wrangler.toml').replace('src/worker.ts', 'worker.ts'),
    'worker.ts': read('infra/templates/worker.ts'),
    ...files,
  });
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  symlinkSync(fromPackage(''), join(cwd, 'node_modules/weir'), 'junction');
  symlinkSync(fromPackage('node_modules/hono'), join(cwd, 'node_modules/hono'), 'junction');
  return cwd;
}
