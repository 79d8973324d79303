export function celJs(): typeof import('@marcbachmann/cel-js') & typeof import('@marcbachmann/cel-js/evaluator');
export function ipaddr(): typeof import('ipaddr.js');
export function re2js(): typeof import('re2js');
export function nodeCrypto(): typeof import('node:crypto');
export function zlib(): typeof import('node:zlib');
