/** A stream of bytes to one NATS server, over WebSocket or TCP. It knows no more of the protocol than TLS needs. */
import type { Dialer, Socket } from '../component/network.ts';
import { messageOf } from '../component/outcome.ts';
import { concat } from '../otlp/writer.ts';

export interface Wire {
  send(bytes: ArrayBuffer): void;
  close(): void;
}

/** Never called before `openWire` has returned. `closed` also reports a failed dial, and may come more than once. */
export interface WireEvents {
  received(bytes: ArrayBuffer | Uint8Array): void;
  closed(why: string): void;
}

const DEFAULT_PORT = 4222;
const MAX_GREETING_BYTES = 64 * 1024;
const CLOSED_BY_SERVER = 'the server closed the connection';

export const openWire = (url: URL, dial: Dialer, events: WireEvents): Wire =>
  url.protocol.startsWith('ws') ? overWebSocket(url, dial, events) : new TcpWire(url, dial, events);

function overWebSocket(url: URL, dial: Dialer, events: WireEvents): Wire {
  const aborter = new AbortController();
  let socket: WebSocket | undefined;
  const opened = (open: WebSocket): void => {
    socket = open;
    socket.addEventListener('message', ({ data }) => events.received(data));
    socket.addEventListener('close', ({ reason }) => events.closed(reason || CLOSED_BY_SERVER));
    socket.addEventListener('error', () => events.closed('the WebSocket failed'));
  };
  dial
    .webSocket(url, aborter.signal)
    .then(opened)
    .catch((error: unknown) => events.closed(messageOf(error)));
  return { send: (bytes) => socket?.send(bytes), close: () => (socket ? socket.close() : aborter.abort()) };
}

class TcpWire implements Wire {
  private socket: Socket | undefined;
  private writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  /** The platform reports a certificate that it does not trust as a plain close, or as an internal error. */
  private handshaking = false;
  private closed = false;
  private readonly failed = (error: unknown): void =>
    this.events.closed(
      this.handshaking ? "the TLS handshake failed; check the server's certificate" : messageOf(error),
    );

  constructor(
    url: URL,
    dial: Dialer,
    private readonly events: WireEvents,
  ) {
    this.read(url, dial).then(() => this.failed(CLOSED_BY_SERVER), this.failed);
  }

  send(bytes: ArrayBuffer): void {
    this.writer?.write(new Uint8Array(bytes)).catch(this.failed);
  }

  close(): void {
    this.closed = true;
    this.socket?.close().catch(this.failed);
  }

  private hold(socket: Socket): Socket {
    this.socket = socket;
    socket.opened.catch(this.failed);
    socket.closed.catch(this.failed);
    return socket;
  }

  /** A NATS server greets in the clear, and TLS begins after that. Nothing is written until it has. */
  private async read(url: URL, dial: Dialer): Promise<void> {
    const address = { hostname: url.hostname, port: Number(url.port || DEFAULT_PORT) };
    let socket = this.hold(await dial.tcp(address));
    if (this.closed) return this.close();
    const greeting = await readGreeting(socket);
    if (wantsTls(greeting, url.protocol === 'tls:')) {
      this.handshaking = true;
      socket = this.hold(socket.startTls());
      await socket.opened;
    }
    this.writer = socket.writable.getWriter();
    this.events.received(greeting);
    for await (const chunk of socket.readable) {
      this.handshaking = false;
      this.events.received(chunk);
    }
  }
}

async function readGreeting(socket: Socket): Promise<Uint8Array> {
  const reader = socket.readable.getReader();
  let greeting: Uint8Array = new Uint8Array(0);
  while (!greeting.includes(0x0a) && greeting.length < MAX_GREETING_BYTES) {
    const { value } = await reader.read();
    if (!value) throw new Error(CLOSED_BY_SERVER);
    greeting = concat([greeting, value]);
  }
  reader.releaseLock();
  return greeting;
}

function wantsTls(greeting: Uint8Array, demanded: boolean): boolean {
  const json = /^INFO\s+(\{.*\})/.exec(new TextDecoder().decode(greeting))?.[1];
  if (!json) throw new Error('what answered is not a NATS server');
  const { tls_required: required, tls_available: available } = JSON.parse(json) as Record<string, unknown>;
  if (demanded && !required && !available) throw new Error('the URL starts with tls://, and the server offers no TLS');
  return demanded || required === true;
}
