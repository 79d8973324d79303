import { decodeJson } from '../../otlp/json/decode.ts';
import type { Sample } from '../../pipeline/meters.ts';
import { lines } from '../../sinks/debug.ts';
import { idOf } from '../../topology/topology.ts';
import { wait } from '../../util/wait.ts';
import { say, warn } from '../terminal.ts';
import { type Admin, adminOf, Refused, type RemoteOptions } from './admin.ts';

export interface TailOptions extends RemoteOptions {
  readonly count?: number;
  readonly detailed?: boolean;
  readonly json?: boolean;
}

interface Tapped {
  readonly node: string;
  readonly samples: readonly Sample[];
  readonly cursor: number;
}

const POLL_MS = 300;

/** Polls in a row that may fail, as they do during a deploy, before the command does. */
const MAX_FAILURES = 10;

async function firstSource(admin: Admin): Promise<string> {
  const { sources } = (await (await admin.call('/topology')).json()) as { sources: { name: unknown }[] };
  return idOf('', String(sources[0].name));
}

function show({ signal, json }: Sample, flags: TailOptions): void {
  if (flags.json) say(json);
  else {
    const { payload } = decodeJson(signal, Buffer.from(json));
    // A masked variable can leave a field unreadable, such as a number that is now a reference.
    for (const line of payload.count > 0 ? lines(payload, flags.detailed === true) : [json]) say(line);
  }
}

export async function tail(named: string | undefined, flags: TailOptions): Promise<void> {
  const admin = adminOf(flags);
  const poll = async (node: string, after: number): Promise<Tapped> =>
    (await admin.call(`/tap?${new URLSearchParams({ node, after: String(after) })}`)).json() as Promise<Tapped>;
  let { node, cursor } = await poll(named ?? (await firstSource(admin)), 0);
  warn(`Showing a sample of the records that leave ${node}. Ctrl-C stops.`, 'dim');

  let left = flags.count ?? Number.POSITIVE_INFINITY;
  process.stdout.once('error', () => {
    left = 0;
  });
  for (let failures = 0; left > 0; ) {
    await wait(POLL_MS * (failures + 1));
    try {
      const tapped = await poll(node, cursor);
      for (const sample of tapped.samples.slice(0, left)) show(sample, flags);
      left -= tapped.samples.length;
      cursor = tapped.cursor;
      failures = 0;
    } catch (error) {
      const mayPass = error instanceof Refused && (error.status === 0 || error.status >= 500);
      if (!mayPass || ++failures === MAX_FAILURES) throw error;
      if (failures === 1) warn(`${error.message}; trying again`, 'yellow');
    }
  }
}
