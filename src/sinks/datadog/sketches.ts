import { METRIC_METADATA, SKETCH, SKETCH_PAYLOAD, SKETCH_POINT } from '../../datadog/fields.ts';
import { log2OfKey } from '../../datadog/sketch.ts';
import type { Payload } from '../../otlp/payload.ts';
import { binsOf, type Histogram } from './bins.ts';
import { labelsOf, type MetricItem, metricItems, originOf, secondsOf } from './metrics.ts';
import type { MessageWriter } from './protobuf.ts';

/** One sketch for each point, as the Agent sends its distributions. */
export function writeSketches(out: MessageWriter, payload: Payload): void {
  for (const item of metricItems(payload)) out.message(SKETCH_PAYLOAD.sketches, () => writeSketch(out, item));
}

function writeSketch(out: MessageWriter, item: MetricItem): void {
  const { tags, resources } = labelsOf(item);
  const host = resources.find(({ type }) => type === 'host');
  const origin = originOf(item.metric);
  out.text(SKETCH.metric, item.metric.name);
  out.text(SKETCH.host, host?.name ?? '');
  for (const tag of tags) out.text(SKETCH.tags, tag);
  for (const other of resources) if (other !== host) out.text(SKETCH.tags, `${other.type}:${other.name}`);
  out.message(SKETCH.points, () => writePoint(out, item.datapoint as Histogram));
  if (origin.length === 0) return;
  out.message(SKETCH.metadata, () =>
    out.message(METRIC_METADATA.origin, () => {
      for (const { field, code } of origin) out.integer(field, code);
    }),
  );
}

const valueOfKey = (key: number): number => Math.sign(key) * 2 ** log2OfKey(Math.abs(key));

/** A sketch always has a sum, a minimum and a maximum. Where the histogram has none, the bins stand in. */
function writePoint(out: MessageWriter, point: Histogram): void {
  const bins = binsOf(point);
  const sum = point.sum ?? bins.reduce((total, [key, count]) => total + valueOfKey(key) * count, 0);
  out.integer(SKETCH_POINT.seconds, secondsOf(point));
  out.integer(SKETCH_POINT.count, point.count);
  out.float(SKETCH_POINT.min, point.min ?? valueOfKey(bins[0][0]));
  out.float(SKETCH_POINT.max, point.max ?? valueOfKey(bins[bins.length - 1][0]));
  out.float(SKETCH_POINT.average, sum / Number(point.count));
  out.float(SKETCH_POINT.sum, sum);
  out.message(SKETCH_POINT.keys, () => {
    for (const [key] of bins) out.varint((key << 1) ^ (key >> 31));
  });
  out.message(SKETCH_POINT.counts, () => {
    for (const [, count] of bins) out.varint(count);
  });
}
