/**
 * Workers may compile WebAssembly from bytes only while they start, so the entry imports this. Where that is never allowed
 * there is no module, and JavaScript reads every record.
 */
import { Buffer } from 'node:buffer';
import { base64 } from '../../../dist/wasm.js';

export interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly records: { readonly value: number };
  readonly outputEnd: { readonly value: number };
  scanRun(rule: number, start: number, end: number): number;
  transcodeRun(rule: number, start: number): number;
  compressBlock(length: number): number;
}

/** As much as is used of it. TypeScript has its types only with those of the DOM. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: Exports };
};

function compile(): object | undefined {
  try {
    return new WebAssembly.Module(Buffer.from(base64, 'base64'));
  } catch {
    return undefined;
  }
}

const compiled = compile();

export function instantiate(): Exports | undefined {
  if (!compiled) return undefined;
  function parseDouble(start: number, end: number): number {
    let text = '';
    for (let at = start; at < end; at++) text += String.fromCharCode(bytes[at]);
    return Number(text);
  }
  const { exports } = new WebAssembly.Instance(compiled, { scalars: { parseDouble } });
  const bytes = new Uint8Array(exports.memory.buffer);
  return exports;
}
