/** The layers of docs/architecture.md. Type imports count too. */
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, read } from '../test/support/reference.ts';
import { builtIn } from './create-worker.ts';

const COMPONENTS = ['stages/', 'src/sources/', 'src/sinks/', 'src/custom/'];
const SHARED = ['src/endpoint/', 'src/nats/', 'src/datadog/'];

/** From the top. A file imports from its own layer and from those after it. */
const LAYERS = [
  ['src/cli/'],
  ['src/index.ts', 'src/worker.ts', 'src/create-worker.ts', 'src/portable.ts', 'src/process.ts', 'src/handle.ts'],
  ['src/console/'],
  ['src/admin/'],
  ['src/adapters/'],
  ['src/runtime/'],
  COMPONENTS,
  SHARED,
  ['src/pipeline/'],
  ['src/topology/'],
  ['src/component/'],
  ['src/cel/'],
  ['src/otlp/'],
  ['src/util/'],
];

const within = (places) => (file) => places.some((place) => file.startsWith(place));
const layerOf = (file) => LAYERS.findIndex((places) => within(places)(file));

const files = ['src', 'stages'].flatMap((folder) => filesIn(folder, /(?<!\.test|\.d)\.tsx?$/));
const importsOf = new Map(
  files.map((file) => [
    file,
    [...read(file).matchAll(/(?:from |import\()'(\.[^']+\.tsx?)'/g)].map(([, path]) =>
      posix.join(posix.dirname(file), path),
    ),
  ]),
);
const edges = [...importsOf].flatMap(([from, targets]) => targets.map((to) => [from, to]));

test('every file is in a layer, and imports point down', () => {
  expect(edges.length).toBeGreaterThan(1000);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(edges.filter(([from, to]) => layerOf(to) < layerOf(from))).toEqual([]);
});

test.for([
  ['a component', [...COMPONENTS, ...SHARED], ['src/pipeline/', 'src/topology/']],
  ['a source or a sink', ['src/sources/', 'src/sinks/'], ['stages/']],
  ['the admin API', ['src/admin/', 'src/console/'], ['src/adapters/']],
  ['the runtime', ['src/runtime/'], COMPONENTS],
])('%s keeps to its interface', ([, importers, hidden]) => {
  expect(edges.filter(([from, to]) => within(importers)(from) && within(hidden)(to))).toEqual([]);
});

test('no import leads in a circle', () => {
  const done = new Set();
  const circles = [];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' → '));
    else if (!done.has(file)) {
      for (const next of importsOf.get(file) ?? []) visit(next, [...path, file]);
      done.add(file);
    }
  };
  for (const file of files) visit(file, []);
  expect(circles).toEqual([]);
});

test('generic code names no component type', () => {
  const types = Object.values(builtIn).flatMap(Object.keys).join('|');
  const named = new RegExp(`(type|typeName|kind) [!=]== '(${types})'`);
  const generic = within([
    'src/component/',
    'src/topology/',
    'src/pipeline/',
    'src/runtime/',
    'src/adapters/',
    'src/admin/',
  ]);
  expect(files.filter((file) => generic(file) && named.test(read(file)))).toEqual([]);
});

test('only adapters touch what is particular to a platform', () => {
  const particular = /'cloudflare:|\)\.cf\b|request\.cf\b|cf-connecting-ip|WEIR_OBJECTS\b[.[]/;
  const portable = files.filter((file) => !within(['src/adapters/', 'src/cli/'])(file));
  expect(portable.filter((file) => particular.test(read(file)))).toEqual([]);
});
