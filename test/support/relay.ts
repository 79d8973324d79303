/** A TCP relay on loopback that can lose what passes through it without closing anything, as a dead network does. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export async function startRelay(port: number) {
  const sockets = new Set<Socket>();
  const dead = new WeakSet<Socket>();
  let silent = false;
  let toClient = (_chunk: Buffer) => true;

  const server = createServer((client) => {
    const target = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [client, target],
      [target, client],
    ]) {
      sockets.add(from.setNoDelay());
      if (silent) dead.add(from);
      from.on('data', (chunk) => !dead.has(from) && (from === client || toClient(chunk)) && to.write(chunk));
      from.on('error', () => from.destroy());
      from.on('close', () => sockets.delete(from) && !dead.has(from) && to.end());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    port: (server.address() as AddressInfo).port,
    /** Open connections never carry a byte again, and neither do those made before `restore`. */
    silence() {
      silent = true;
      for (const socket of sockets) dead.add(socket);
    },
    restore() {
      silent = false;
    },
    /** Passes on only the chunks from the target for which `keep` is true. */
    filter(keep: (chunk: Buffer) => boolean) {
      toClient = keep;
    },
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}
