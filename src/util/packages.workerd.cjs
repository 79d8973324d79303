/**
 * What `#packages` is in a Worker's bundle. Only `require` evaluates a package on demand without an `await`, and a bundler
 * moves the `import` of a built-in module to the top. See libraries.ts.
 */
exports.celJs = () => ({ ...require('@marcbachmann/cel-js'), ...require('@marcbachmann/cel-js/evaluator') });
exports.ipaddr = () => require('ipaddr.js');
exports.re2js = () => require('re2js');
exports.nodeCrypto = () => process.getBuiltinModule('node:crypto');
exports.zlib = () => process.getBuiltinModule('node:zlib');
