/** The control plane and its relays in Durable Objects, and the calls to them. */
import { messageOf } from '../../component/outcome.ts';
import { ControlUnreachable, type Sync, type Tree } from '../../runtime/control-calls.ts';
import type { ControlAccess } from '../../runtime/control-link.ts';
import { type Control, ControlPlane } from '../../runtime/control-plane.ts';
import { deployOf, type OwnDeploy } from '../../runtime/deploys.ts';
import { History } from '../../runtime/history.ts';
import { MAX_WIDTH, Relay } from '../../runtime/relays.ts';
import { definition } from './definition.ts';
import type { ObjectState, StubError, WeirEnv } from './workers.ts';

/** A method that the first release lacks, so that an object which runs it never takes itself for the control plane. */
const RELAY = 'relay';

const ownDeploy = (env: WeirEnv): OwnDeploy => deployOf(env.WEIR_TOPOLOGY ?? definition().bundled, env);

/** The Durable Object behind the binding `WEIR_CONTROL`. A Worker exports it under this name. */
export class WeirControl {
  readonly #state: ObjectState;
  readonly #env: WeirEnv;
  #plane: ControlPlane | undefined;
  #relay: Relay | undefined;

  constructor(state: ObjectState, env: WeirEnv) {
    this.#state = state;
    this.#env = env;
  }

  async fetch(request: Request): Promise<Response> {
    const [method, ...values] = (await request.json()) as [keyof ControlPlane | typeof RELAY, ...unknown[]];
    if (method === RELAY) return this.#relayed(...(values as [number, ...Parameters<Sync>]));
    this.#plane ??= new ControlPlane(new History(this.#state.storage), ownDeploy(this.#env));
    return Response.json(Reflect.apply(this.#plane[method], this.#plane, values) ?? null);
  }

  #relayed(number: number, ...values: Parameters<Sync>): Promise<Response> {
    this.#relay ??= new Relay(number, treeOf(this.#env));
    return this.#relay.sync(...values).then(
      (synced) => Response.json(synced),
      (error) => new Response(messageOf(error), { status: 503 }),
    );
  }
}

async function call<Answer>(env: WeirEnv, name: string, message: unknown[]): Promise<Answer> {
  try {
    const namespace = env.WEIR_CONTROL;
    if (!namespace) throw new Error('the Worker has no binding WEIR_CONTROL; declare it in wrangler.toml');
    const response = await namespace
      .get(namespace.idFromName(name))
      .fetch('http://control/', { method: 'POST', body: JSON.stringify(message) });
    if (response.status === 503) throw new ControlUnreachable(await response.text(), true);
    return (await response.json()) as Answer;
  } catch (error) {
    throw new ControlUnreachable(messageOf(error), (error as StubError | undefined)?.overloaded);
  }
}

export const controlOf =
  (env: WeirEnv): Control =>
  (method, ...values) =>
    call(env, 'control', [method, ...values]);

const treeOf =
  (env: WeirEnv): Tree =>
  (number) =>
  (...values) =>
    number === 0 ? call(env, 'control', ['sync', ...values]) : call(env, `relay ${number}`, [RELAY, number, ...values]);

export const controlAccess = (env: WeirEnv): ControlAccess => ({
  control: controlOf(env),
  tree: treeOf(env),
  deploy: ownDeploy(env),
  width: Math.min(Math.max(0, Math.floor(Number(env.WEIR_RELAYS)) || 0), MAX_WIDTH),
});
