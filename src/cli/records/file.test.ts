import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { writeFiles } from '../../../test/support/project.ts';
import { scratchDirectory } from '../../../test/support/serve.ts';
import { encodeJson } from '../../otlp/json/encode.ts';
import { SIGNALS } from '../../otlp/schema.ts';
import { readRequests } from './file.ts';
import { toPlainRecords } from './plain.ts';
import { sampleRequests } from './sample.ts';

const folder = scratchDirectory();
const read = (content) =>
  [...readRequests(join(writeFiles(folder, { file: content }), 'file'))].flatMap(({ payload }) =>
    toPlainRecords(payload),
  );

test.for(SIGNALS)('%s read the same from every form of file', (signal) => {
  const [{ payload }] = sampleRequests([signal], 3);
  const json = encodeJson(payload);
  const pretty = JSON.stringify(JSON.parse(json), null, 2);
  const lines = `\uFEFF${encodeJson(payload.slice(0, 1))}\r\n\r\n${encodeJson(payload.slice(1))}\r\n`;
  const forms = [
    payload.bytes,
    gzipSync(payload.bytes),
    json,
    `\n${pretty}`,
    Buffer.from(`\uFEFF${pretty}`, 'utf16le'),
    lines,
    gzipSync(lines),
  ];
  for (const form of forms) expect(read(form)).toEqual(toPlainRecords(payload));
});

test.for([
  ['a broken line', '{"resourceLogs":[]}\n{"resourceLogs":[{\n', /file:2: /],
  ['other JSON', '{"message":"hello"}', /it is not OTLP\/JSON/],
  ['other bytes', Buffer.from([0xff, 1, 2, 3]), /neither OTLP protobuf nor OTLP\/JSON/],
  ['a cut gzip', gzipSync('{}').subarray(0, 12), /unexpected end/],
])('%s is refused with its cause', ([, content, message]) => {
  expect(() => read(content)).toThrow(message);
});
