import { type Decoded, Findings } from './decoded.ts';
import { Malformed } from './limits.ts';
import { Payload } from './payload.ts';
import { repair } from './repair.ts';
import { scan } from './scan.ts';
import { ROOT, SIGNALS, type Signal } from './schema.ts';
import { FieldReader } from './wire.ts';

const NO_WARNINGS: readonly string[] = [];

/** Reads a protobuf export request from outside. A clean body is not copied. Throws `Malformed` or `TooLarge`. */
export function decodeProtobuf(signal: Signal, body: Uint8Array): Decoded {
  const findings = new Findings();
  try {
    const { clean, records } = scan(ROOT[signal], body);
    if (clean && records > 0)
      return { payload: Payload.trusted(signal, body, records), unreadable: 0, warnings: NO_WARNINGS };
    if (clean) {
      if (body.length > 0 && !new FieldReader(body).find(1)) findings.warn(ONLY_UNKNOWN_FIELDS);
      return findings.with(Payload.trusted(signal, body, 0));
    }
    const payload = repair(signal, body, findings);
    // Most of a span's fields are text or bytes, so repair can make spans of logs or metrics.
    const doubtful = payload.count === 0 || signal === 'traces';
    return (doubtful && otherSignal(signal, body)) || findings.with(payload);
  } catch (error) {
    const other = error instanceof Malformed ? otherSignal(signal, body) : undefined;
    if (other) return other;
    throw error;
  }
}

export const ONLY_UNKNOWN_FIELDS = 'the body holds only unknown fields, and no records';

export const wrongSignal = (found: Signal, expected: Signal): string =>
  `the body holds ${found}, not ${expected}: send it to /v1/${found}`;

/** Protobuf does not name its message, so a body is taken for another signal's when it reads cleanly as that. */
function otherSignal(signal: Signal, body: Uint8Array): Decoded | undefined {
  for (const other of SIGNALS) {
    if (other === signal) continue;
    try {
      const { clean, records } = scan(ROOT[other], body);
      if (!clean || records === 0) continue;
      const payload = Payload.trusted(signal, new Uint8Array(0), 0);
      return { payload, unreadable: records, warnings: [wrongSignal(other, signal)] };
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
    }
  }
  return undefined;
}
