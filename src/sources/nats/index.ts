import { pullSource } from '../../component/source.ts';
import { Reader } from './reader.ts';
import { spec } from './spec.ts';

export default pullSource({
  summary: 'Reads OTLP protobuf from a NATS JetStream stream, and acknowledges each message once it is delivered.',
  spec,
  traits: ({ url, stream, durable, subject }) => ({
    addresses: url,
    // Each would set the consumer's filter to its own subject, and the server would pass over the other's messages.
    claim:
      durable === undefined
        ? undefined
        : {
            resource: `durable ${durable} ${url.toSorted()} ${stream}`,
            use: subject,
            field: 'durable',
            conflict: 'has the same durable and another subject; give each subject a durable of its own',
          },
  }),
  run: (spec, context, stopped) => new Reader(spec, context, stopped).run(),
});
