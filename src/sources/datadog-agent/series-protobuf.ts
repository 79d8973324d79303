import { SERIES_TYPES } from '../../datadog/names.ts';
import { ONLY_UNKNOWN_FIELDS } from '../../otlp/protobuf.ts';
import { Message } from './message.ts';
import { addSeries, readOrigin, type Series } from './metrics.ts';
import { type Output, Unreadable } from './output.ts';

const PAYLOAD = { series: 1 } as const;
const SERIES = {
  resources: 1,
  metric: 2,
  tags: 3,
  points: 4,
  type: 5,
  unit: 6,
  sourceType: 7,
  interval: 8,
  metadata: 9,
} as const;
const RESOURCE = { type: 1, name: 2 } as const;
const POINT = { value: 1, seconds: 2 } as const;

export function readProtobufSeries(body: Uint8Array, output: Output): void {
  const payload = Message.of(body, output);
  if (!payload.has(PAYLOAD.series)) throw new Unreadable(ONLY_UNKNOWN_FIELDS);
  payload.records(
    PAYLOAD.series,
    (series) =>
      addSeries(output, describe(series), (add) =>
        series.records(SERIES.points, (point) => add(Number(point.int64(POINT.seconds)), point.double(POINT.value))),
      ),
    SERIES.points,
  );
}

const describe = (series: Message): Series => ({
  name: series.string(SERIES.metric),
  tags: series.strings(SERIES.tags),
  resources: series.messages(SERIES.resources, (one) => [one.string(RESOURCE.type), one.string(RESOURCE.name)]),
  type: SERIES_TYPES[series.uint32(SERIES.type)] ?? 'unknown',
  interval: Number(series.int64(SERIES.interval)),
  unit: series.string(SERIES.unit),
  sourceType: series.string(SERIES.sourceType),
  origin: readOrigin(series.message(SERIES.metadata)),
});
