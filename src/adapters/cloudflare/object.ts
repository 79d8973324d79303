import { type Isolate, isolateOf } from '../../runtime/isolate.ts';
import { Puller } from '../../runtime/puller.ts';
import { URLS } from './frames.ts';
import { Receiver } from './receiver.ts';
import type { ObjectState, WeirEnv } from './workers.ts';

/**
 * The Durable Object behind the binding `WEIR_OBJECTS`. A Worker exports it under this name. Each one runs a batch,
 * a partition, a connection or a pulling source, and keeps telemetry in memory only.
 */
export class WeirObject {
  readonly #isolate: Isolate;
  readonly #receiver: Receiver;
  readonly #puller: Puller;

  constructor(state: ObjectState, env: WeirEnv) {
    this.#isolate = isolateOf(env);
    this.#isolate.objects.set(state.id.toString(), state.id);
    this.#receiver = new Receiver(this.#isolate);
    this.#puller = new Puller(state.storage, this.#isolate);
  }

  async fetch(request: Request): Promise<Response> {
    switch (request.url) {
      case URLS.run:
        return this.#receiver.run(request);
      case URLS.withdraw:
        return this.#receiver.withdraw(await request.text());
      case URLS.pull:
        await this.#puller.start(await request.text());
        return new Response(null, { status: 204 });
      case URLS.drain:
        this.#receiver.host.flush();
        await Promise.all([this.#puller.stop(), this.#receiver.host.idle()]);
        return new Response(null, { status: 204 });
      default:
        return new Response('the object runs another release of Weir', { status: 404 });
    }
  }

  alarm(): Promise<void> {
    return this.#puller.start();
  }
}
