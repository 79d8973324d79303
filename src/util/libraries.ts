/**
 * Libraries that take a cold isolate milliseconds to evaluate, and that many pipelines never use. In a Worker, each is
 * evaluated at its first call. `imports` in package.json says which file `#packages` is.
 */
import * as packages from '#packages';
import { lazy } from './lazy.ts';

export const celJs = lazy(packages.celJs);
export const ipaddr = lazy(packages.ipaddr);
export const re2js = lazy(packages.re2js);
export const nodeCrypto = lazy(packages.nodeCrypto);
export const zlib = lazy(packages.zlib);
