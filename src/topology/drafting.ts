/** From a parsed document to a draft: each entry's fields, its component and its place in the tree. */
import { type Condition, condition } from '../component/condition.ts';
import type { Components, Registry } from '../component/registry.ts';
import type { SinkType } from '../component/sink.ts';
import type { SourceType } from '../component/source.ts';
import type { StageType } from '../component/stage.ts';
import { checkSources, checkStream } from './checks.ts';
import type { Component, Draft, DraftSink, DraftSource, DraftStage, DraftStream, Placed } from './draft.ts';
import { link } from './link.ts';
import { isObject, type Path } from './problem.ts';
import type { Fields, Reader } from './reader.ts';
import * as shape from './shape.ts';
import { checkTenants } from './tenant-checks.ts';
import { DEFAULT_ROUTE, idOf, type Labelled } from './topology.ts';
import { unknown } from './wording.ts';

type Raw = Record<string, unknown>;
type Sending = Omit<Fields<typeof shape.DESTINATION>, 'name' | 'type'>;
type Destination = Component<SinkType> & { name: string; path: Path; sending: Sending };

const SECTIONS = ['sources', 'destinations', 'streams'];

/** The manual's examples show these without the stream around them. */
const IN_STREAM = ['stages', 'sinks', 'routes', 'filter', 'ordered'];
const MAX_PENDING_BYTES = 4 * 1024 * 1024;

const labelled = <Role extends Labelled['role']>(
  role: Role,
  streamName: string,
  name = '',
): Omit<Labelled, 'typeName'> & { role: Role } => ({
  id: idOf(streamName, role === 'stream' ? '' : name),
  name,
  streamName,
  role,
});

const defined = <T extends object>(object: T): T =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;

export class Drafting {
  private destinations: Destination[] = [];

  constructor(
    private readonly reader: Reader,
    private readonly components: Components,
  ) {}

  private checkSections(root: Record<string, unknown>): void {
    for (const key of Object.keys(root)) {
      // `x-` fields are the user's own, as a place for YAML anchors.
      if (SECTIONS.includes(key) || /^(x-|\$schema$)/.test(key)) continue;
      const misplaced = `belongs in a stream, as in streams: [{ name: main, source: NAME, ${key}: … }]`;
      this.reader.error([key], IN_STREAM.includes(key) ? misplaced : unknown('field', key, SECTIONS));
    }
  }

  async topology(root: unknown): Promise<Draft> {
    const { reader } = this;
    if (!isObject(root)) reader.error([], 'a topology is an object with sources and streams');
    else this.checkSections(root);

    const sources = await Promise.all(
      reader.list(root, 'sources', [], true).map(([raw, path]) => this.source(raw, path)),
    );
    this.destinations = await Promise.all(
      reader.list(root, 'destinations', [], false).map(([raw, path]) => this.destination(raw, path)),
    );
    const streams = await Promise.all(
      reader.list(root, 'streams', [], false).map(([raw, path]) => this.stream(raw, path)),
    );

    reader.unique(sources, 'among sources');
    reader.unique(this.destinations, 'among destinations');
    reader.unique(streams, 'among streams');
    checkSources(reader, sources, streams);
    for (const stream of streams) {
      link(reader, stream);
      checkStream(reader, stream, sources);
    }
    checkTenants(reader, sources, streams);
    return { sources, streams };
  }

  private async component<Type extends SourceType | StageType | SinkType>(
    role: string,
    registry: Registry<Type>,
    typeName: string | undefined,
    rawSpec: unknown,
    path: Path,
  ): Promise<Component<Type>> {
    const specPath = [...path, 'spec'];
    const known = typeName !== undefined && Object.hasOwn(registry, typeName);
    if (typeName !== undefined && !known)
      this.reader.error([...path, 'type'], unknown(`${role} type`, typeName, Object.keys(registry)));
    const type = known ? (await registry[typeName]()).default : undefined;
    const { spec, template } = type ? this.reader.spec(type, rawSpec ?? {}, specPath, role === 'stage') : {};
    return {
      typeName: typeName ?? '',
      type,
      spec,
      template,
      specPath,
      traits: (spec !== undefined && type?.traits?.(spec)) || {},
    };
  }

  private async source(raw: Raw, path: Path): Promise<DraftSource> {
    const { name, type } = this.reader.fields(shape.SOURCE, raw, path, ['spec']);
    return {
      ...labelled('source', '', name),
      path,
      ...(await this.component('source', this.components.sources, type, raw.spec, path)),
    };
  }

  private async destination(raw: Raw, path: Path): Promise<Destination> {
    return this.sinkType(this.reader.fields(shape.DESTINATION, raw, path, ['spec']), raw.spec, path);
  }

  private async sinkType(
    { name = '', type, ...beside }: Fields<typeof shape.DESTINATION>,
    rawSpec: unknown,
    path: Path,
  ): Promise<Destination> {
    let spec = rawSpec;
    let inside: Sending = {};
    if (isObject(rawSpec)) {
      const { retry, required, max_pending_bytes, ...rest } = rawSpec;
      inside = this.reader.fields(shape.SENDING, { retry, required, max_pending_bytes }, [...path, 'spec']);
      spec = rest;
    }
    const component = await this.component('sink', this.components.sinks, type, spec, path);
    return { name, path, sending: { ...defined(inside), ...defined(beside) }, ...component };
  }

  private async stream(raw: Raw, path: Path): Promise<DraftStream> {
    const { reader } = this;
    const fields = reader.fields(shape.STREAM, raw, path, ['stages', 'routes', 'sinks']);
    const name = fields.name ?? '';
    const nodes = await Promise.all([
      ...reader.list(raw, 'stages', path, false).map(([entry, at]) => this.stage(name, entry, at)),
      ...reader.list(raw, 'sinks', path, true).map(([entry, at]) => this.sink(name, entry, at)),
    ]);
    return {
      ...labelled('stream', name, name),
      typeName: 'stream',
      path,
      sources: [...new Set(fields.source)],
      active: fields.active ?? true,
      filter: fields.filter,
      order: fields.ordered,
      conditions: this.routes(raw.routes ?? {}, [...path, 'routes']),
      children: [],
      nodes,
    };
  }

  private routes(raw: unknown, path: Path): Map<string, Condition | undefined> {
    const routes = new Map<string, Condition | undefined>();
    if (!isObject(raw))
      return this.reader.error(path, "must be an object that gives each route's name a condition") ?? routes;
    for (const [name, value] of Object.entries(raw)) {
      if (name === DEFAULT_ROUTE)
        this.reader.error([...path, name], `${name} is built in: it matches what no route does`);
      else routes.set(name, this.reader.value(condition, value ?? undefined, [...path, name]));
    }
    return routes;
  }

  private placed({ from, route, routes }: Fields<typeof shape.SINK>, path: Path): Placed {
    if (route !== undefined && routes) this.reader.error([...path, 'route'], 'set either route or routes, not both');
    const routesPath = [...path, routes ? 'routes' : 'route'];
    return { path, from, routes: routes ?? (route === undefined ? undefined : [route]), routesPath, children: [] };
  }

  private async stage(streamName: string, raw: Raw, path: Path): Promise<DraftStage> {
    const fields = this.reader.fields(shape.STAGE, raw, path, ['spec']);
    const component = await this.component('stage', this.components.stages, fields.type, raw.spec, path);
    const { type } = component;
    const hasWhen = raw.when !== undefined && raw.when !== null;
    let fault: string | undefined;
    if (type?.kind === 'record')
      fault = hasWhen && !fields.when ? undefined : type.checkWhen?.(fields.when, component.spec);
    else if (type && hasWhen && type.kind !== 'asking' && !('takesWhen' in type && type.takesWhen))
      fault = `${fields.type} works on whole events, so it takes no when; give it a route instead`;
    if (fault) this.reader.error([...path, 'when'], fault);
    return {
      ...labelled('stage', streamName, fields.name),
      ...this.placed(fields, path),
      ...component,
      when: fields.when,
      written: this.reader.variables.within(component.specPath, type?.writes),
    };
  }

  private async sink(streamName: string, raw: Raw, path: Path): Promise<DraftSink> {
    const { reader, destinations } = this;
    const fields = reader.fields(shape.SINK, raw, path, ['spec']);
    const own = await this.sinkType(fields, raw.spec, path);
    const shared = destinations.find(({ name }) => name === fields.destination);
    if (fields.destination === undefined) {
      if (raw.type === undefined || raw.type === null) reader.error(path, 'a sink needs a type, or a destination');
    } else if (raw.type !== undefined || raw.spec !== undefined) {
      reader.error(
        [...path, 'destination'],
        'a sink with a destination takes its type and spec from there; remove them here',
      );
    } else if (!shared) {
      reader.error(
        [...path, 'destination'],
        unknown(
          'destination',
          fields.destination,
          destinations.map(({ name }) => name),
        ),
      );
    }
    const { retry, required, max_pending_bytes, buffer, private_addresses } = { ...shared?.sending, ...own.sending };
    if (buffer && required === false) {
      const fault = 'a buffer promises delivery, and with required: false nobody waits for it; remove one of them';
      reader.error(reader.written([...path, 'buffer']), fault);
    }
    const { typeName, type, spec, template, specPath, traits } = shared ?? own;
    const sending = {
      retry: retry ?? { max_attempts: 1, backoff: 0 },
      required: required ?? true,
      privateAddresses: private_addresses ?? false,
      maxPendingBytes: max_pending_bytes ?? MAX_PENDING_BYTES,
      buffer: buffer
        ? { ...buffer, always: buffer.store === 'always', dropsOldest: buffer.when_full === 'drop_oldest' }
        : undefined,
    };
    return {
      ...labelled('sink', streamName, fields.name),
      ...this.placed(fields, path),
      typeName,
      type,
      spec,
      template,
      specPath,
      traits,
      ...sending,
    };
  }
}
