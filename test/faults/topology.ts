import type { Lane } from './records.ts';

export interface Addresses {
  readonly backend: string;
  readonly nats: string;
  readonly cluster: readonly string[];
}

export interface Variant {
  /** Of the stream that the source reads. */
  readonly retention: string;
  /** Makes one lane's sinks acknowledge before they have delivered, which the checker must catch. */
  readonly early?: boolean;
  /** Runs it under `weir serve`, and not on the rig. */
  readonly serve?: boolean;
}

/** One stream for each lane. Each `edition` is another version. */
export function ledgerTopology({ backend, nats, cluster }: Addresses, edition: number, { retention, early }: Variant) {
  const retry = { max_attempts: 2, backoff: '50ms' };
  const waiting = early ? { required: false, retry: { max_attempts: 1 } } : {};
  const http = (name: string, more = {}) => ({
    name,
    type: 'otlp',
    retry,
    spec: { url: `${backend}/${name}` },
    ...more,
  });
  const jetStream = (name: string, spec = {}) => ({
    name,
    type: 'nats',
    retry,
    spec: { url: nats, stream: name, ...spec },
  });
  const batch = (more = {}) => ({
    name: 'batch',
    type: 'batch',
    spec: { timeout: `${40 + (edition % 20)}ms`, ...more },
  });
  const dedupe = {
    name: 'once',
    type: 'dedupe',
    spec: { key: "attributes.get_attr('client') + ' ' + attributes.get_attr('number')", shards: 2 },
  };
  const wellFormed = (signal: string, list: string) =>
    `${signal}.${list}.all(r, r.resource.attributes.get_attr('bad') == 'false')`;
  const validator = {
    name: 'no-bad',
    type: 'cel_validator',
    spec: {
      logs: wellFormed('logs', 'resource_logs'),
      metrics: wellFormed('metrics', 'resource_metrics'),
      traces: wellFormed('traces', 'resource_spans'),
      on_mismatch: 'reject',
    },
  };
  const lane = (name: Lane, rest: object) => ({
    name,
    source: 'otlp-in',
    filter: `resource.attributes.get_attr('lane') == '${name}' && attributes.get_attr('kind') != 'noise'`,
    ...rest,
  });
  return {
    'x-edition': edition,
    sources: [
      { name: 'otlp-in', type: 'otlp', spec: { retry_after: '1s' } },
      { name: 'stored', type: 'nats', spec: { url: nats, stream: 'queue', workers: 16 } },
    ],
    streams: [
      lane('batched', {
        stages: [batch({ on_reject: 'isolate' }), validator],
        routes: { errors: "attributes.get_attr('kind') == 'error'" },
        sinks: [http('all', waiting), http('errors', { route: 'errors', ...waiting })],
      }),
      lane('durable', { stages: [batch()], sinks: [jetStream('queue', { stream_config: { retention } })] }),
      { name: 'drain', source: 'stored', stages: [batch(), dedupe], sinks: [http('drained')] },
      lane('cluster', {
        sinks: [jetStream('replicated', { url: cluster, stream_config: { replicas: cluster.length } })],
      }),
      lane('ordered', {
        ordered: { partitions: 4 },
        stages: [
          { name: 'stamp', type: 'noop' },
          batch({ max_records: 90 }),
          { name: 'delay', type: 'delay', spec: { delay: '10ms' } },
        ],
        sinks: [http('ordered'), jetStream('ordered-nats')],
      }),
    ],
  };
}
