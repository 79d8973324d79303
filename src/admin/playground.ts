/** Runs a payload through a draft, once, and follows its first records as they would be followed in the real run. */
import * as z from 'zod';
import { countRecords, sizeOf } from '../component/event.ts';
import { messageOf, type Outcome } from '../component/outcome.ts';
import type { Tenant } from '../component/tenant.ts';
import type { Decoded } from '../otlp/decoded.ts';
import { decodeJson } from '../otlp/json/decode.ts';
import { Malformed, TooLarge } from '../otlp/limits.ts';
import type { Signal } from '../otlp/schema.ts';
import { type DryRun, type NodeRun, trialRequest } from '../runtime/trial.ts';
import { graphOf } from '../topology/graph.ts';
import { listeningOf, type Source, type Topology } from '../topology/topology.ts';
import { either, unknown } from '../topology/wording.ts';
import { shorten } from '../util/text.ts';
import type { Journey, Played, Verdict, Volume } from './answers.ts';
import { checked, readText } from './body.ts';
import { loadOrRefuse, sync } from './change.ts';
import { journeysOf, MAX_FOLLOWED } from './journeys.ts';
import { type AdminContext, Refusal } from './refusal.ts';
import { fileOf } from './topology.ts';
import { unknownsOf } from './unknowns.ts';

const MAX_BODY_BYTES = 2 * 1024 * 1024;

const field = z.string().optional();

const ASKED = z.strictObject({
  topology: field,
  source: field,
  payload: z.union([z.string(), z.record(z.string(), z.unknown()).transform((value) => JSON.stringify(value))]),
  request: trialRequest.optional(),
});

type Asked = z.output<typeof ASKED>;

/** The types of ES2023 do not have this, nor does Node 20. */
const { rawJSON } = JSON as { rawJSON?(text: string): unknown };

/** A timestamp in nanoseconds has more digits than a double. */
function keepDigits(key: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (rawJSON) return rawJSON(source);
  throw new Refusal(415, `this runtime would lose digits of the number in "${key}"; put it in quotes`);
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''), keepDigits);
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(400, `the body is not JSON: ${messageOf(error)}`);
  }
}

function decode(text: string): Decoded {
  const noun = /"resource_?(logs|metrics|spans)"\s*:/i.exec(text)?.[1].toLowerCase();
  if (!noun)
    throw new Refusal(400, 'the payload must be OTLP/JSON, with resourceLogs, resourceMetrics or resourceSpans');
  try {
    return decodeJson(noun === 'spans' ? 'traces' : (noun as Signal), new TextEncoder().encode(text));
  } catch (error) {
    throw error instanceof Malformed || error instanceof TooLarge ? new Refusal(400, error.message) : error;
  }
}

function sourceOf({ sources, mask }: Topology, asked: string | undefined): Source {
  const found = sources.find(({ name }) => asked === undefined || asked === name || asked === mask(name));
  if (found) return found;
  const names = sources.map(({ name }) => mask(name));
  throw new Refusal(400, unknown('source', asked ?? '', names));
}

/** Why the source would not read the body. */
interface Barred {
  readonly status: 401 | 403;
  readonly message: string;
}

/** Who the source takes the caller for. */
interface Caller {
  readonly key: string;
  readonly tenant?: Tenant;
  readonly barred?: Barred;
}

async function identify(c: AdminContext, { mask }: Topology, source: Source, key: string): Promise<Caller> {
  const { keys, tenants } = listeningOf(source) ?? {};
  if (!keys && !tenants) return { key };
  const own = keys?.find(({ name }) => name === key || mask(name) === key);
  if (own) return { key: own.name };
  const [tenant] =
    tenants && key !== '' ? (await c.env.isolate.control('findTenants', { hashes: [], names: [key] })).tenants : [];
  if (tenant) return { key, tenant };
  const names = either([...new Set(keys?.map(({ name }) => mask(name))), ...(tenants ? ["a tenant's name"] : [])]);
  const fault = key === '' ? 'a key is needed' : `no key is named "${shorten(key, 100)}"`;
  return { key, barred: { status: 401, message: `${fault}; as request.key, give ${names}` } };
}

function barredFrom(source: Source, origin = ''): Barred | undefined {
  const listening = listeningOf(source);
  if (!listening || origin === '' || listening.origins?.some((pattern) => pattern.test(origin))) return undefined;
  return { status: 403, message: `the origin ${shorten(origin, 200)} is not among the source's cors.origins` };
}

/** Runs records as one request, and follows that many of them. */
type Run = (decoded: Decoded, follow: number) => Promise<DryRun>;

/** A request that the source would refuse runs all the same, to show what would become of it once it is let in. */
async function prepare(
  c: AdminContext,
  topology: Topology,
  source: Source,
  { request }: Asked,
): Promise<{ run: Run; barred?: Barred }> {
  const { key, tenant, barred } = await identify(c, topology, source, request?.key ?? '');
  const { platform, assets } = c.env.isolate;
  const trial = { source: source.name, env: platform.env, assets, everyStream: true, tenant };
  return {
    barred: barredFrom(source, request?.origin) ?? barred,
    run: (decoded, follow) =>
      c.env.runTrial(topology, { ...trial, follow, inputs: [{ decoded: [decoded], request: { ...request, key } }] }),
  };
}

function statusOf(outcome: Outcome): number {
  if (outcome.kind === 'delivered') return 200;
  if (outcome.kind === 'reject') return outcome.excess === 'memory' ? 413 : 422;
  return outcome.throttled ? 429 : 503;
}

const verdictOf = ({ outcome }: DryRun): Verdict => ({
  kind: outcome.kind,
  messages: outcome.kind === 'delivered' ? outcome.warnings : [outcome.message],
});

const reached = ({ nodes }: DryRun): NodeRun[] =>
  [...nodes.values()].filter(({ counts }) => counts.in + counts.made > 0);

function sentBy(run: DryRun): Volume {
  const payloads = reached(run).flatMap(({ node, payloads }) => (node.role === 'sink' ? payloads : []));
  return { records: countRecords(payloads), bytes: sizeOf(payloads) };
}

async function sentInForce(c: AdminContext, { name }: Source, decoded: Decoded, asked: Asked): Promise<Volume | null> {
  const topology = (await sync(c))?.topology;
  const source = topology?.sources.find((one) => one.name === name);
  if (!topology || !source) return null;
  return sentBy(await (await prepare(c, topology, source, asked)).run(decoded, 0));
}

/**
 * A journey's `outcome` and `steps` are of the record sent by itself. That takes a run of its own where the request met
 * with any objection, or where the steps of an equal record are among them.
 */
async function byItself(
  topology: Topology,
  journeys: readonly Journey[],
  { payload }: Decoded,
  run: Run,
): Promise<Journey[]> {
  const result: Journey[] = [];
  for (const [i, journey] of journeys.entries()) {
    const { outcome, steps } = journey;
    if (outcome.kind === 'delivered' && outcome.messages.length === 0 && steps[0].counts.in === 1) result.push(journey);
    else {
      const alone = await run({ payload: payload.slice(i, i + 1), unreadable: 0, warnings: [] }, 1);
      result.push({ ...journeysOf(topology, alone.followed, verdictOf(alone)).records[0], way: journey.way });
    }
  }
  return result;
}

export async function playground(c: AdminContext): Promise<Response> {
  const asked = checked(ASKED, jsonOf(await readText(c, 'the body', MAX_BODY_BYTES)));
  const file = asked.topology === undefined ? await c.env.isolate.control('current') : fileOf(asked.topology);
  const { topology } = await loadOrRefuse(c, file);
  const source = sourceOf(topology, asked.source);
  const decoded = decode(asked.payload);
  const { run, barred } = await prepare(c, topology, source, asked);
  const whole = await run(decoded, MAX_FOLLOWED);
  const outcome = verdictOf(whole);
  const { records, made } = journeysOf(topology, whole.followed, outcome);
  return c.json({
    graph: graphOf(topology),
    outcome,
    status: barred?.status ?? statusOf(whole.outcome),
    refusal: barred?.message ?? null,
    steps: reached(whole).map(({ node, counts, errors, payloads }) => ({
      node: topology.mask(node.id),
      counts,
      errors,
      bytes: sizeOf(payloads),
    })),
    count: decoded.payload.count,
    records: await byItself(topology, records, decoded, run),
    made,
    sent: sentBy(whole),
    sent_in_force: asked.topology === undefined ? null : await sentInForce(c, source, decoded, asked),
    unknown: unknownsOf(topology, whole, source, asked),
  } satisfies Played);
}
