import { type Dialect, jsonReply, Refusal } from '../../endpoint/dialect.ts';
import { endpointSource } from '../../endpoint/index.ts';
import { type Declared, decodeLogs } from './decode.ts';

/** `curl -d` labels whatever it sends as a form. */
const UNTELLING = ['', 'application/octet-stream', 'application/x-www-form-urlencoded'];

function declaredBy(contentType: string | null): Declared | undefined {
  const type = (contentType ?? '').split(';')[0].trim().toLowerCase();
  if (type.includes('json') || type === 'application/csp-report') return 'json';
  if (type.startsWith('text/')) return 'text';
  return UNTELLING.includes(type) ? 'unknown' : undefined;
}

const ACCEPTED = jsonReply(200, {});

const dialect: Dialect = {
  summary: 'Takes logs as a JSON object or array, NDJSON or lines of text.',
  defaultPath: '/http',
  routes: { '': { signal: 'logs' } },
  open(_, request) {
    const declared = declaredBy(request.headers.get('content-type'));
    return {
      expect() {
        if (!declared) throw new Refusal(415, 'send application/json, application/x-ndjson or text/plain');
      },
      decode: (body) => [decodeLogs(body, declared as Declared, Date.now())],
      accept(leftOut, warnings) {
        if (leftOut === 0 && warnings.length === 0) return ACCEPTED;
        return jsonReply(200, {
          partialSuccess: {
            rejectedLogRecords: leftOut > 0 ? String(leftOut) : undefined,
            errorMessage: warnings.join('; '),
          },
        });
      },
      refuse: (status, message) => jsonReply(status, { message }),
    };
  },
};

export default endpointSource(dialect);
