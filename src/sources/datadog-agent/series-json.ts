/** Series as JSON. One reader takes the spellings of both versions of the API. */
import { SERIES_TYPES } from '../../datadog/names.ts';
import { ARRAY, END, OBJECT } from '../../otlp/json/reader.ts';
import { ONLY_UNKNOWN_FIELDS } from '../../otlp/protobuf.ts';
import { type Json, type JsonObject, JsonRecords } from './json.ts';
import { addSeries, originOf, type Series } from './metrics.ts';
import { type Output, Unreadable } from './output.ts';

export function readJsonSeries(body: Uint8Array, output: Output): void {
  const json = new JsonRecords(body, output);
  const keys = { series: 0, other: 0 };
  for (let more = json.peek() !== END && json.enter(OBJECT); more; more = json.next(OBJECT)) {
    const key = json.key() === 'series' ? 'series' : 'other';
    keys[key]++;
    if (key === 'other') json.skip();
    else if (!json.takeNull()) {
      for (let more = json.enter(ARRAY); more; more = json.next(ARRAY)) {
        json.record((series) => readSeries(series, output), countPoints);
      }
    }
  }
  json.finish();
  if (keys.series === 0 && keys.other > 0) throw new Unreadable(`${ONLY_UNKNOWN_FIELDS}; expected "series"`);
}

function countPoints(series: JsonObject): number {
  const points = series.get('points');
  return Array.isArray(points) ? points.length : 1;
}

function readSeries(series: JsonObject, output: Output): void {
  const points = list(series.get('points'), 'points');
  if (!series.has('points')) throw new Unreadable('a series has no "points"');
  addSeries(output, describe(series), (add) => {
    for (const point of points) {
      output.attempt(() => {
        const [seconds, value] =
          point instanceof Map ? [point.get('timestamp'), point.get('value')] : list(point, 'points');
        add(number(seconds ?? 0, 'timestamp'), number(value, 'value'));
      });
    }
  });
}

function describe(series: JsonObject): Series {
  const field = (key: string): string => text(series.get(key), key);
  const type = String(series.get('type') ?? '')
    .trim()
    .toLowerCase();
  const origin = object(object(series.get('metadata'), 'metadata').get('origin'), 'origin');
  const resources = list(series.get('resources'), 'resources')
    .map((resource) => object(resource, 'resources'))
    .map((resource) => [text(resource.get('type'), 'type'), text(resource.get('name'), 'name')] as const);
  return {
    name: field('metric'),
    tags: list(series.get('tags'), 'tags').map((tag) => text(tag, 'tags')),
    resources: [['host', field('host')], ['device', field('device')], ...resources],
    type: SERIES_TYPES[Number(type)] ?? type,
    interval: Math.round(number(series.get('interval') ?? 0, 'interval')),
    unit: field('unit'),
    sourceType: field('source_type_name'),
    origin: originOf((name) => number(origin.get(name) ?? 0, name) >>> 0),
  };
}

const wrongType = (name: string, expected: string): Unreadable => new Unreadable(`expected ${expected} in "${name}"`);

function text(json: Json | undefined, name: string): string {
  const found = json ?? '';
  if (typeof found !== 'string') throw wrongType(name, 'a string');
  return found;
}

function number(json: Json | undefined, name: string): number {
  if (typeof json === 'number' || typeof json === 'bigint') return Number(json);
  if (typeof json === 'string' && json.trim() !== '' && Number.isFinite(Number(json))) return Number(json);
  throw wrongType(name, 'a number');
}

function list(json: Json | undefined, name: string): Json[] {
  const found = json ?? [];
  if (!Array.isArray(found)) throw wrongType(name, 'an array');
  return found;
}

function object(json: Json | undefined, name: string): JsonObject {
  const found = json ?? new Map();
  if (!(found instanceof Map)) throw wrongType(name, 'an object');
  return found;
}
