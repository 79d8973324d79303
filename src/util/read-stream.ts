/** The buffer grows only when a read fills it, so a sender that stalls holds little. */
const FIRST_CHUNK_BYTES = 16 * 1024;
const CHUNK_BYTES = 256 * 1024;

export interface ChunkReader {
  /** The next chunk, valid until the next call, or nothing at the end. */
  read(): Promise<Uint8Array | undefined>;
  cancel(): void;
}

/** Reads into one reused buffer where the stream allows it: workerd otherwise makes a new one for every 4 KiB. */
export function chunkReader(stream: ReadableStream<Uint8Array>): ChunkReader {
  const ignore = (): void => {};
  try {
    const reader = stream.getReader({ mode: 'byob' });
    let buffer = new ArrayBuffer(FIRST_CHUNK_BYTES);
    return {
      async read() {
        const { done, value } = await reader.read(new Uint8Array(buffer));
        if (done) return undefined;
        const grows = value.length === value.buffer.byteLength && value.length < CHUNK_BYTES;
        buffer = grows ? new ArrayBuffer(4 * value.length) : value.buffer;
        return value;
      },
      cancel: () => void reader.cancel().catch(ignore),
    };
  } catch {
    const reader = stream.getReader();
    return { read: async () => (await reader.read()).value, cancel: () => void reader.cancel().catch(ignore) };
  }
}
