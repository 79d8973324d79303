/** What `#packages` is outside workerd, where `require` may not take an ES module. See libraries.ts. */
import * as cryptoModule from 'node:crypto';
import * as zlibModule from 'node:zlib';
import * as cel from '@marcbachmann/cel-js';
import * as evaluator from '@marcbachmann/cel-js/evaluator';
import addresses from 'ipaddr.js';
import * as re2 from 're2js';

export const celJs = () => ({ ...cel, ...evaluator });
export const ipaddr = () => addresses;
export const re2js = () => re2;
export const nodeCrypto = () => cryptoModule;
export const zlib = () => zlibModule;
