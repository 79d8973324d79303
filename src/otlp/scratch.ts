/** Buffers that are used again, since every request would otherwise allocate its size several times over. */
import { Writer } from './writer.ts';

const KEPT_BYTES = 1024 * 1024;

const idle: Writer[] = [];

/** Lends an empty writer. What it holds is valid until `use` returns, so it must not become a request's body. */
export function withScratch<T>(use: (out: Writer) => T): T {
  const out = idle.pop() ?? new Writer(0, Number.POSITIVE_INFINITY);
  out.length = 0;
  const result = use(out);
  if (out.bytes.length <= KEPT_BYTES) idle.push(out);
  return result;
}
