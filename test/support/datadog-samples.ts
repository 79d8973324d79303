/** Payloads shaped like the Agent's, with every field that Weir reads. */

export const LOG = {
  message: 'payment failed',
  status: 'error',
  timestamp: 1_700_000_000_123,
  hostname: 'web-1',
  service: 'checkout',
  ddsource: 'nodejs',
  ddtags: 'env:prod,version:1.4,pod_name:checkout-7d,team:pay,team:risk,canary',
};

export const RATE = {
  resources: [
    { type: 'host', name: 'web-1' },
    { type: 'device', name: 'eth0' },
  ],
  metric: 'cart.added',
  tags: ['service:checkout', 'env:prod', 'url:http://shop/a'],
  points: [{ value: 0.5, timestamp: 1_700_000_010 }],
  type: 2,
  unit: 'item',
  source_type_name: 'System',
  interval: 10,
  metadata: { origin: { product: 10, category: 11, service: 12 } },
};

/** The Agent's keys for -2, 0, 1 and 100. */
export const SKETCH = {
  metric: 'cart.latency',
  host: 'web-1',
  tags: ['service:checkout', 'route:/cart'],
  points: [
    { ts: '1700000010', cnt: '8', min: -2, max: 100, avg: 25.25, sum: 202, k: [-1383, 0, 1338, 1635], n: [1, 1, 4, 2] },
  ],
  metadata: { origin: { product: 10 } },
};

const TRACE_ID = '18446744073709551614';

export const TRACER = {
  container: 'c0ffee',
  language: 'go',
  env: 'prod',
  host: 'web-1',
  version: '1.4',
  tags: { '_dd.tags.container': 'pod_name:checkout-7d' },
  chunks: [
    {
      priority: 2,
      origin: 'rum',
      tags: { '_dd.p.dm': '-4' },
      spans: [
        {
          service: 'postgres',
          name: 'pg.query',
          resource: 'SELECT 1',
          trace_id: TRACE_ID,
          span_id: '2',
          parent_id: '1',
          start: '1700000000000000001',
          duration: '5',
        },
        {
          service: 'checkout',
          name: 'http.request',
          resource: 'GET /cart',
          type: 'web',
          trace_id: TRACE_ID,
          span_id: '1',
          start: '1700000000000000000',
          duration: '1500',
          error: 1,
          meta: { '_dd.p.tid': '6553f10000000000', 'span.kind': 'server', 'error.message': 'boom', env: 'canary' },
          metrics: { 'http.status_code': 500 },
          meta_struct: { appsec: 'AQI=' },
          links: [
            {
              trace_id: '7',
              trace_id_high: '8',
              span_id: '9',
              attributes: { reason: 'retry' },
              tracestate: 'dd=s:1',
              flags: 2 ** 31 + 1,
            },
          ],
          events: [
            {
              time: '1700000000000000100',
              name: 'exception',
              attributes: { lines: { type: 4, array: { values: [{ type: 2, int: '-3' }, { string: 'x' }] } } },
            },
          ],
        },
      ],
    },
  ],
};

/** The same data as `TRACER`, in the format with a string table. */
export const INDEXED_TRACER = (() => {
  const strings = [''];
  const ref = (text: string) => (strings.includes(text) ? strings.indexOf(text) : strings.push(text) - 1);
  const text = (key: string, value: string) => ({ [ref(key)]: { string: ref(value) } });
  const spans = [
    {
      service: ref('postgres'),
      name: ref('pg.query'),
      resource: ref('SELECT 1'),
      span_id: '2',
      parent_id: '1',
      start: '1700000000000000001',
      duration: '5',
    },
    {
      service: ref('checkout'),
      name: ref('http.request'),
      resource: ref('GET /cart'),
      type: ref('web'),
      env: ref('canary'),
      kind: 2,
      span_id: '1',
      start: '1700000000000000000',
      duration: '1500',
      error: true,
      attributes: {
        ...text('error.message', 'boom'),
        [ref('http.status_code')]: { double: 500 },
        [ref('appsec')]: { bytes: 'AQI=' },
      },
      links: [
        {
          trace_id: Buffer.from('00000000000000080000000000000007', 'hex'),
          span_id: '9',
          attributes: text('reason', 'retry'),
          tracestate: ref('dd=s:1'),
          flags: 2 ** 31 + 1,
        },
      ],
      events: [
        {
          time: '1700000000000000100',
          name: ref('exception'),
          attributes: { [ref('lines')]: { array: { values: [{ int: '-3' }, { string: ref('x') }] } } },
        },
      ],
    },
  ];
  const trace_id = Buffer.from('6553f10000000000fffffffffffffffe', 'hex');
  return {
    strings,
    container: ref('c0ffee'),
    language: ref('go'),
    env: ref('prod'),
    host: ref('web-1'),
    version: ref('1.4'),
    attributes: text('_dd.tags.container', 'pod_name:checkout-7d'),
    chunks: [{ priority: 2, origin: ref('rum'), mechanism: 4, trace_id, spans }],
  };
})();
