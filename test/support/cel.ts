import { compileRecord } from '../../src/cel/index.ts';
import { payloadOf } from './oracle.ts';
import { log, logs, plainValue } from './telemetry.ts';

export const REQUEST = {
  source: 'otlp-in',
  key: 'web',
  ip: '192.0.2.1',
  country: 'NZ',
  user_agent: '',
  origin: 'https://shop.example',
  received_at: Date.UTC(2030, 0, 31, 12, 0, 0, 250),
  headers: new Map([['x-tenant', 'acme']]),
  geo: {},
};

/** The result of an expression for each record of a payload, as plain values. */
export function resultsOf(source, payload) {
  const evaluate = compileRecord(source, payload.signal, 'value').bind(payload, REQUEST);
  const results = [];
  for (const cursor = payload.cursor(); cursor.next(); ) results.push(plainValue(evaluate(cursor)));
  return results;
}

/** The result of an expression for one log record. */
export const resultOf = (source, record = log('')) => resultsOf(source, payloadOf('logs', logs([record])))[0];
