/**
 * Libraries that take a cold isolate milliseconds to evaluate, and that many pipelines never use. In a Worker, each is
 * evaluated at its first call. `imports` in package.json says which file `#packages` is.
 */
import * as packages from '#packages';
import { once } from './once.ts';

export const celJs = once(packages.celJs);
export const ipaddr = once(packages.ipaddr);
export const re2js = once(packages.re2js);
export const nodeCrypto = once(packages.nodeCrypto);
export const zlib = once(packages.zlib);
