/** The runtime's own HTTP server. */
import { IDLE_SECONDS, type Listen } from './listener.ts';
import { listenOnNode } from './node-server.ts';
import { readAheadWithPeer, withPeer } from './peer.ts';

interface BunServer {
  readonly port: number;
  requestIP(request: Request): { address: string } | null;
  timeout(request: Request, seconds: number): void;
  stop(): Promise<void>;
}

declare const Bun: { serve(options: object): BunServer };

const client = { readAhead: readAheadWithPeer };

const listenOnBun: Listen = async (hostname, port, handle) => {
  const server: BunServer = Bun.serve({
    hostname,
    port,
    development: false,
    // It would let a second process share the port.
    reusePort: false,
    // Sources have limits of their own, on size and on time.
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
    idleTimeout: IDLE_SECONDS,
    fetch(request: Request) {
      server.timeout(request, 0);
      return handle(withPeer(request, server.requestIP(request)?.address));
    },
  });
  return { port: server.port, client, close: () => server.stop() };
};

/** Deno too has Node's server. `Deno.serve` is no faster, and drops a small request whose client closes at once. */
export const listen: Listen = process.versions.bun ? listenOnBun : listenOnNode;
