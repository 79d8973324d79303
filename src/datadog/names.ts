/** Where Datadog's fields live in OTLP. The source writes them there and the sink reads them back. */

export const HOST = 'host.name';
export const SERVICE = 'service.name';
export const ENVIRONMENT = 'deployment.environment.name';
export const OLD_ENVIRONMENT = 'deployment.environment';
export const VERSION = 'service.version';
export const LOG_SOURCE = 'datadog.log.source';

/** The tags that have a resource attribute of their own. */
export const CONVENTIONS: ReadonlyMap<string, string> = new Map([
  ['service', SERVICE],
  ['env', ENVIRONMENT],
  ['version', VERSION],
  ['container_id', 'container.id'],
  ['container_name', 'container.name'],
  ['image_name', 'container.image.name'],
  ['kube_cluster_name', 'k8s.cluster.name'],
  ['kube_namespace', 'k8s.namespace.name'],
  ['kube_deployment', 'k8s.deployment.name'],
  ['kube_container_name', 'k8s.container.name'],
  ['pod_name', 'k8s.pod.name'],
]);

/** The reverse of `CONVENTIONS`. */
export const TAG_NAMES: ReadonlyMap<string, string> = new Map([
  ...Array.from(CONVENTIONS, ([tag, attribute]) => [attribute, tag] as const),
  [OLD_ENVIRONMENT, 'env'],
]);

/** Goes before a tag whose name the sink would take for something else, such as a tag called `host.name`. */
export const TAG_PREFIX = 'datadog.tag.';

/** Goes before the type of a series' resource other than its host, such as `device`. */
export const RESOURCE_PREFIX = 'datadog.resource.';

/** Keys of a metric's `metadata`. */
export const METADATA = {
  type: 'datadog.type',
  interval: 'datadog.interval',
  sourceType: 'datadog.source_type_name',
  originPrefix: 'datadog.origin.',
} as const;

/** Span attributes, under the names that Datadog's own OTLP ingestion reads. */
export const SPAN_ATTRIBUTE = {
  operation: 'operation.name',
  resource: 'resource.name',
  type: 'span.type',
  kind: 'span.kind',
  errorMessage: 'error.message',
  priority: '_sampling_priority_v1',
  origin: '_dd.origin',
  /** The upper half of a 128-bit trace id, in hex. */
  traceIdHigh: '_dd.p.tid',
} as const;

/** By OTLP's number. */
export const SPAN_KINDS: readonly string[] = ['', 'internal', 'server', 'client', 'producer', 'consumer'];

/** By the number that the v2 series API gives them. */
export const SERIES_TYPES: readonly string[] = ['', 'count', 'rate', 'gauge'];

export const DELTA = 1;
export const STATUS_ERROR = 2;
