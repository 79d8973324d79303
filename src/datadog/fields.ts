/** Field numbers of the Agent's protobuf messages that both the source and the sink use. */

export const MAP_ENTRY = { key: 1, value: 2 } as const;

export const METRIC_METADATA = { origin: 1 } as const;
export const ORIGIN = { metric_type: 3, product: 4, category: 5, service: 6 } as const;

export const SKETCH_PAYLOAD = { sketches: 1 } as const;
export const SKETCH = { metric: 1, host: 2, oldPoints: 3, tags: 4, points: 7, metadata: 8 } as const;
export const SKETCH_POINT = { seconds: 1, count: 2, min: 3, max: 4, average: 5, sum: 6, keys: 7, counts: 8 } as const;

export const AGENT_PAYLOAD = { host: 1, env: 2, tracers: 5, tags: 6, indexedTracers: 11 } as const;
export const TRACER = { chunks: 6, tags: 7 } as const;
export const CHUNK = { priority: 1, origin: 2, spans: 3, tags: 4 } as const;
export const SPAN = {
  service: 1,
  name: 2,
  resource: 3,
  traceId: 4,
  spanId: 5,
  parentId: 6,
  start: 7,
  duration: 8,
  error: 9,
  meta: 10,
  metrics: 11,
  type: 12,
  metaStruct: 13,
  links: 14,
  events: 15,
} as const;
export const LINK = { traceId: 1, traceIdHigh: 2, spanId: 3, attributes: 4, traceState: 5, flags: 6 } as const;
export const EVENT = { time: 1, name: 2, attributes: 3 } as const;

/** An event's attribute. `type` says which of the others is set: it is that field's number less `string`'s. */
export const EVENT_VALUE = { type: 1, string: 2, bool: 3, int: 4, double: 5, array: 6 } as const;
export const LIST = { values: 1 } as const;

/** The string fields of a tracer's payload, by the resource attribute that each stands for. */
export const TRACER_ATTRIBUTES: ReadonlyMap<string, { readonly plain: number; readonly indexed: number }> = new Map([
  ['container.id', { plain: 1, indexed: 2 }],
  ['telemetry.sdk.language', { plain: 2, indexed: 3 }],
  ['process.runtime.version', { plain: 3, indexed: 4 }],
  ['telemetry.sdk.version', { plain: 4, indexed: 5 }],
  ['service.instance.id', { plain: 5, indexed: 6 }],
  ['deployment.environment.name', { plain: 8, indexed: 7 }],
  ['host.name', { plain: 9, indexed: 8 }],
  ['service.version', { plain: 10, indexed: 9 }],
]);
