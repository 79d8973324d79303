import type { AddressInfo } from 'node:net';
import { messageOf } from '../../component/outcome.ts';
import { Queue } from '../../util/queue.ts';
import { wait, within } from '../../util/wait.ts';
import { Front } from './front.ts';
import { type Runtime, startRuntime } from './runtime.ts';
import type { WorkerdOptions } from './workerd.ts';

/** The longest wait for open batches and their callers, when stopping or reloading. */
const DRAIN_MS = 60_000;

const RESTART_PAUSE_MS = 1000;

/** The front and the workerd behind it. A reload is a small deploy: the old workerd drains, and a new one takes over. */
export class LocalServer {
  private readonly front = new Front();
  private readonly changes = new Queue();
  private runtime: Runtime | undefined;
  private stopping = false;

  constructor(
    private options: WorkerdOptions,
    private readonly warn: (line: string) => void,
  ) {}

  async start(host: string, port: number): Promise<AddressInfo> {
    const address = await this.front.listen(host, port);
    const failure = await this.changes.run(() => this.launch(this.options));
    if (failure === undefined) return address;
    await this.stop();
    throw new Error(failure);
  }

  /** Gives the reason when the new Worker does not start. The previous one then runs again. */
  reload(options: WorkerdOptions): Promise<string | undefined> {
    return this.changes.run(async () => {
      if (this.stopping) return undefined;
      await this.retire();
      const failure = await this.launch(options);
      if (failure !== undefined) await this.revive();
      return failure;
    });
  }

  /** Delivers the open batches, answers their callers, and ends workerd. */
  async stop(): Promise<void> {
    this.stopping = true;
    this.front.stopAccepting();
    await this.changes.run(() => this.retire());
    this.front.close();
  }

  private async launch(options: WorkerdOptions): Promise<string | undefined> {
    let runtime: Runtime | undefined;
    try {
      runtime = await startRuntime(options);
      // Loads the topology, and starts the sources that fetch their own data.
      const health = await fetch(`http://127.0.0.1:${runtime.port}/healthz`);
      if (health.status >= 500)
        throw new Error('the stored topology does not load; change the file to replace it, or use another --state');
    } catch (error) {
      await runtime?.stop();
      return messageOf(error);
    }
    this.options = options;
    this.runtime = runtime;
    this.front.forwardTo(runtime.port);
    runtime.ended.then(() => {
      if (this.runtime !== runtime) return;
      this.runtime = undefined;
      this.front.forwardTo(undefined);
      this.warn('workerd ended unexpectedly; starting it again');
      this.changes.run(() => this.revive());
    });
    return undefined;
  }

  /** Each further attempt waits its turn, so that a reload which mends the cause gets in between. */
  private async revive(): Promise<void> {
    if (this.stopping || this.runtime) return;
    const failure = await this.launch(this.options);
    if (failure === undefined) return;
    this.warn(failure);
    void wait(RESTART_PAUSE_MS).then(() => this.changes.run(() => this.revive()));
  }

  private async retire(): Promise<void> {
    const { runtime } = this;
    if (!runtime) return;
    this.runtime = undefined;
    this.front.forwardTo(undefined);
    const headers = { authorization: `Bearer ${this.options.bindings.WEIR_ADMIN_TOKEN}` };
    const drained = fetch(`http://127.0.0.1:${runtime.port}/admin/drain`, { method: 'POST', headers }).catch(() => {});
    await within<unknown>(DRAIN_MS, Promise.all([drained, this.front.idle()]), () =>
      this.warn('gave up waiting for requests in flight'),
    );
    await runtime.stop();
  }
}
