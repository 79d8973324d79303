import { afterEach, expect, it, vi } from 'vitest';
import { Connection } from './connection.ts';

afterEach(() => vi.useRealTimers());

it('leaves no timer behind when a socket breaks and cannot even be closed', async () => {
  vi.useFakeTimers();
  const encoder = new TextEncoder();
  let server: ReadableStreamDefaultController;
  const socket = {
    readable: new ReadableStream({
      start(controller) {
        server = controller;
        server.enqueue(encoder.encode('INFO {"version":"2.9.10","max_payload":1024}\r\n'));
      },
    }),
    writable: new WritableStream({ write: () => server.enqueue(encoder.encode('PONG\r\n')) }),
    opened: Promise.resolve(),
    closed: new Promise(() => {}),
    close: () => Promise.reject(new Error('already broken')),
  };
  const connection = await Connection.open({ url: new URL('nats://server.test') }, { tcp: async () => socket });
  server.error(new Error('reset by peer'));
  await vi.advanceTimersByTimeAsync(4);
  expect(await connection.closed()).toBe('reset by peer');
  expect(vi.getTimerCount()).toBe(0);
});
