import { log, logs } from './telemetry.ts';

/** For each entry: a source at `/NAME`, and a `nats` sink `NAME/out` that publishes to the JetStream stream NAME. */
export const natsSinks = (specs: Record<string, object>) => ({
  sources: Object.keys(specs).map((name) => ({ name, type: 'otlp', spec: { path: `/${name}` } })),
  streams: Object.entries(specs).map(([name, spec]) => ({
    name,
    source: name,
    sinks: [{ name: 'out', type: 'nats', spec: { stream: name, ...spec } }],
  })),
});

/** Posts log records to one of those sources. A string stands for a record with that body. */
export const postLogs = (weir, name: string, ...records) =>
  weir.post('logs', logs(records.map((record) => (typeof record === 'string' ? log(record) : record))), {
    path: `/${name}`,
  });

export const bodiesOf = (records) => records.map(({ record }) => record.body.string_value);

/** For `expect.poll` and `vi.waitFor`, on a machine that may be busy. */
export const PATIENTLY = { timeout: 20_000, interval: 50 };
