/** One connection to one NATS server. It never reconnects. This is the only file that imports nats.ws. */
import * as nats from 'nats.ws';
import type { Dialer } from '../component/network.ts';
import { messageOf } from '../component/outcome.ts';
import type { Headers } from './format.ts';
import { openWire, type Wire } from './wire.ts';

export interface Login {
  readonly token?: string;
  readonly user?: string;
  readonly password?: string;
  readonly creds?: string;
}

export interface Server extends Login {
  readonly url: URL;
}

export interface Message {
  readonly subject: string;
  readonly reply: string;
  readonly data: Uint8Array;
  readonly headers: Headers;
  /** Set when the message is the server's own, as in `408 Request Timeout`. */
  readonly status: { readonly code: number; readonly text: string } | undefined;
}

export interface Inbox {
  readonly subject: string;
  /** Resolves once everything that the server had already sent has been handed over. */
  close(): Promise<void>;
}

export class NoResponders extends Error {}

/** The login may not publish to the subject of a request. */
export class Forbidden extends Error {}

const HANDSHAKE_MS = 4000;

/** Silence is counted in ticks and not by the clock, so that a busy isolate does not blame the server. */
const TICK_MS = 250;
/** Enough where clients wait for the server's answers, and had better be told soon. */
const SILENCE_MS = 1500;
/** A ping queues behind an upload, so each of these in the largest unanswered request earns one more tick. */
const BYTES_PER_TICK = 128 * 1024;

/** What nats.ws uses of a WebSocket. */
interface Bridge {
  onmessage?(event: { data: ArrayBuffer | Uint8Array }): void;
  onerror?(event: { message: string }): void;
  onclose?(event: { wasClean: boolean; reason: string }): void;
  send(bytes: ArrayBuffer): void;
  close(): void;
}

/** Throws when the text is not a credentials file with a usable seed. */
export const checkCreds = (creds: string): void => void authenticator(creds)('nonce');

const authenticator = (creds: string): nats.Authenticator => nats.credsAuthenticator(new TextEncoder().encode(creds));

export class Connection {
  /** Called with a subject that the login may not publish to. For `tell`, nothing else shows it. */
  onForbidden: ((subject: string) => void) | undefined;
  private client!: nats.NatsConnection;
  private wire: Wire | undefined;
  private silentTicks = 0;
  private unanswered = 0;
  private largestUnanswered = 0;
  private whyClosed: string | undefined;
  /** nats.ws leaves a flush pending when the connection closes. */
  private readonly flushing = new Set<() => void>();

  /**
   * Rejects with the reason when the server cannot be reached or does not let us in. The connection is closed once the
   * server has said nothing for `silenceMs`, although it was pinged after a third of that.
   */
  static async open(server: Server, dial: Dialer, silenceMs = SILENCE_MS): Promise<Connection> {
    const connection = new Connection();
    const options = {
      name: 'weir',
      token: server.token,
      user: server.user,
      pass: server.password,
      authenticator: server.creds ? authenticator(server.creds) : undefined,
      reconnect: false,
      ignoreClusterUpdates: true,
      noAsyncTraces: true,
      timeout: HANDSHAKE_MS,
      wsFactory: async () => ({ socket: connection.bridge(server.url, dial) }),
    };
    try {
      connection.client = await nats.connect(options);
    } catch (error) {
      connection.wire?.close();
      throw isCode(error, nats.ErrorCode.Timeout) ? new Error('the server did not answer') : error;
    }
    connection.watch(Math.ceil(silenceMs / TICK_MS));
    void connection.hearRefusals();
    return connection;
  }

  private bridge(url: URL, dial: Dialer): Bridge {
    const bridge: Bridge = { send: (bytes) => this.wire?.send(bytes), close: () => this.wire?.close() };
    let told = false;
    this.wire = openWire(url, dial, {
      received: (data) => {
        this.silentTicks = 0;
        bridge.onmessage?.({ data });
      },
      // Told once: nats.ws answers each report by closing the socket, which can fail and so be reported again.
      closed: (why) => {
        if (told) return;
        told = true;
        setTimeout(() => {
          // It listens to the first while it dials, and to the second afterwards.
          bridge.onerror?.({ message: why });
          bridge.onclose?.({ wasClean: false, reason: why });
        });
      },
    });
    return bridge;
  }

  private watch(deadAtTicks: number): void {
    const timer = setInterval(() => {
      this.silentTicks++;
      if (this.silentTicks === Math.ceil(deadAtTicks / 3)) void this.flush();
      if (this.silentTicks >= deadAtTicks + Math.floor(this.largestUnanswered / BYTES_PER_TICK)) {
        this.close('the server stopped answering');
      }
    }, TICK_MS);
    void this.client.closed().then(() => {
      clearInterval(timer);
      for (const resolve of this.flushing) resolve();
    });
  }

  private async hearRefusals(): Promise<void> {
    for await (const { permissionContext: refused } of this.client.status())
      if (refused?.operation === 'publish') this.onForbidden?.(refused.subject);
  }

  /** Resolves with the reason. */
  async closed(): Promise<string> {
    const error = await this.client.closed();
    return this.whyClosed ?? (error ? messageOf(error) : 'the connection was closed');
  }

  get isClosed(): boolean {
    return this.client.isClosed();
  }

  close(why?: string): void {
    this.whyClosed ??= why;
    void this.client.close();
  }

  /** The most bytes of headers and body in one message. */
  get maxPayload(): number {
    return this.client.info?.max_payload ?? 0;
  }

  /** Resolves once the server has read everything sent so far, or never will. */
  flush(): Promise<void> {
    return new Promise((resolve) => {
      this.flushing.add(resolve);
      const done = (): void => {
        this.flushing.delete(resolve);
        resolve();
      };
      this.client.flush().then(done, done);
    });
  }

  /** Nothing confirms it, and on a closed connection it does nothing. */
  tell(subject: string, data: string, reply?: string): void {
    if (!this.isClosed) this.client.publish(subject, data, { reply });
  }

  /** Resolves with the body of the answer. */
  async request(subject: string, data: Uint8Array | string, timeoutMs: number, fields?: Headers): Promise<string> {
    const headers = fields && nats.headers();
    for (const [name, value] of Object.entries(fields ?? {})) headers?.append(name, value);
    this.unanswered++;
    this.largestUnanswered = Math.max(this.largestUnanswered, data.length);
    try {
      return (await this.client.request(subject, data, { headers, timeout: Math.max(1, timeoutMs) })).string();
    } catch (error) {
      if (this.isClosed) throw new Error(await this.closed());
      if (isCode(error, nats.ErrorCode.NoResponders)) throw new NoResponders(`no stream takes ${subject}`);
      if (isCode(error, nats.ErrorCode.PermissionsViolation)) throw new Forbidden(messageOf(error));
      throw isCode(error, nats.ErrorCode.Timeout) ? new Error(`no answer on ${subject}`) : error;
    } finally {
      if (--this.unanswered === 0) this.largestUnanswered = 0;
    }
  }

  /** `receive` must not throw. `ended` gets an error when the server does not allow the subscription. */
  inbox(receive: (message: Message) => void, ended: (error?: Error) => void): Inbox {
    const subject = nats.createInbox();
    const subscription = this.client.subscribe(subject, {
      callback: (error, message) => (error ? ended(error) : receive(plain(message))),
    });
    void subscription.closed.then(() => ended());
    return {
      subject,
      close: async (): Promise<void> => {
        if (!subscription.isClosed()) subscription.drain().catch(() => this.close());
        await this.flush();
      },
    };
  }
}

const isCode = (error: unknown, code: string): boolean => error instanceof nats.NatsError && error.code === code;

function plain(message: nats.Msg): Message {
  const { subject, reply = '', data } = message;
  const headers = readHeaders(message);
  return {
    subject,
    reply,
    data,
    headers: Object.fromEntries([...(headers ?? [])].map(([name, values]) => [name, values[0]])),
    status: headers?.code && !reply ? { code: headers.code, text: headers.description } : undefined,
  };
}

/** The server stores any bytes as headers, and nats.ws throws on a name that it would not write itself. */
function readHeaders(message: nats.Msg): nats.MsgHdrs | undefined {
  try {
    return message.headers;
  } catch {
    return undefined;
  }
}
