/**
 * Compression for what is stored. Brotli at its fastest takes a third of gzip's time for about the same size. zstd would
 * be faster still, but Node 20 has none, and that of workerd fails once its output passes 40 KiB.
 */
import { zlib } from './libraries.ts';

export const compress = (bytes: Uint8Array): Uint8Array =>
  zlib().brotliCompressSync(bytes, { params: { [zlib().constants.BROTLI_PARAM_QUALITY]: 0 } });

/** Brotli has no check of its own. Keep this beside the compressed bytes, and give it to `decompress`. */
export const checksumOf = (packed: Uint8Array): number => zlib().crc32(packed);

/** `length` is that of the original. Throws for bytes that have been damaged. */
export function decompress(packed: Uint8Array, length: number, checksum: number): Uint8Array {
  if (checksumOf(packed) !== checksum) throw new Error('its checksum is wrong');
  // With `maxOutputLength`, workerd refuses some outputs that are within it.
  const output = zlib().brotliDecompressSync(packed);
  if (output.length !== length) throw new Error('its length is wrong');
  return new Uint8Array(output.buffer, output.byteOffset, length);
}
