import type { Sample, Tapped } from '../../admin/answers.ts';
import { decodeJson } from '../../otlp/json/decode.ts';
import { lines } from '../../sinks/debug.ts';
import { idOf } from '../../topology/topology.ts';
import { say, warn } from '../terminal.ts';
import { type Admin, adminOf, type RemoteOptions } from './admin.ts';
import { polling } from './polling.ts';

export interface TailOptions extends RemoteOptions {
  readonly count?: number;
  readonly detailed?: boolean;
  readonly json?: boolean;
}

async function firstSource(admin: Admin): Promise<string> {
  const { sources } = await admin.get<{ sources: { name: unknown }[] }>('/topology');
  return idOf('', String(sources[0].name));
}

export function linesOf({ signal, json }: Pick<Sample, 'signal' | 'json'>, detailed = false): string[] {
  const { payload } = decodeJson(signal, Buffer.from(json));
  // The first release masks numbers too, which leaves a record unreadable.
  return payload.count > 0 ? [...lines(payload, detailed)] : [json];
}

export async function tail(named: string | undefined, flags: TailOptions): Promise<void> {
  const admin = adminOf(flags);
  let { node, cursor } = await admin.get<Tapped>('/tap', { node: named ?? (await firstSource(admin)) });
  warn(`Showing a sample of the records that leave ${node}. Ctrl-C stops.`, 'dim');

  let left = flags.count ?? Number.POSITIVE_INFINITY;
  await polling(async () => {
    const tapped = await admin.get<Tapped>('/tap', { node, after: cursor });
    for (const sample of tapped.samples.slice(0, left))
      for (const line of flags.json ? [sample.json] : linesOf(sample, flags.detailed)) say(line);
    left -= tapped.samples.length;
    cursor = tapped.cursor;
    return left > 0;
  });
}
