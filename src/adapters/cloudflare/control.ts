/** The control plane in a Durable Object, and the calls to it. */
import { messageOf } from '../../component/outcome.ts';
import { type Control, ControlPlane, ControlUnreachable } from '../../runtime/control-plane.ts';
import { definition } from './definition.ts';
import type { ObjectState, WeirEnv } from './workers.ts';

/** The Durable Object behind the binding `WEIR_CONTROL`. A Worker exports it under this name. */
export class WeirControl {
  readonly #state: ObjectState;
  readonly #env: WeirEnv;
  #plane: Promise<ControlPlane> | undefined;

  constructor(state: ObjectState, env: WeirEnv) {
    this.#state = state;
    this.#env = env;
  }

  async fetch(request: Request): Promise<Response> {
    const [method, ...values] = (await request.json()) as [keyof ControlPlane, ...unknown[]];
    // The object runs the deployed code, so only its own bundled file counts, never that of an isolate that lags.
    this.#plane ??= ControlPlane.open(this.#state.storage, this.#env.WEIR_TOPOLOGY ?? definition().bundled).catch(
      (error) => {
        this.#plane = undefined;
        throw error;
      },
    );
    const plane = await this.#plane;
    return Response.json((await Reflect.apply(plane[method], plane, values)) ?? null);
  }
}

export const controlOf =
  (env: WeirEnv): Control =>
  async (method, ...values) => {
    try {
      const namespace = env.WEIR_CONTROL;
      if (!namespace) throw new Error('the Worker has no binding WEIR_CONTROL; declare it in wrangler.toml');
      const body = JSON.stringify([method, ...values]);
      const response = await namespace
        .get(namespace.idFromName('control'))
        .fetch('http://control/', { method: 'POST', body });
      return (await response.json()) as never;
    } catch (error) {
      throw new ControlUnreachable(messageOf(error));
    }
  };
