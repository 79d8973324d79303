import type { Dialer } from '../../component/network.ts';

/** What the platform's `fetch` gives for an upgrade. */
type Upgraded = Response & { readonly webSocket?: (WebSocket & { accept(): void }) | null };

export const dial: Dialer = {
  async tcp(address) {
    // The import is I/O of the request that makes it, so its promise is not kept for another.
    const { connect } = await import('cloudflare:sockets');
    return connect(address, { secureTransport: 'starttls', allowHalfOpen: false });
  },

  /** Through `fetch`, because a dial by `new WebSocket` that hangs cannot be given up. */
  async webSocket(url, signal) {
    const address = (url.origin + url.pathname + url.search).replace('ws', 'http');
    const response: Upgraded = await fetch(address, { headers: { upgrade: 'websocket' }, redirect: 'manual', signal });
    const socket = response.webSocket;
    if (!socket) throw new Error(`the server answered the WebSocket upgrade with ${response.status}`);
    socket.binaryType = 'arraybuffer';
    socket.accept();
    return socket;
  },
};
