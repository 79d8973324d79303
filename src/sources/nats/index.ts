import { pullSource } from '../../component/component.ts';
import { Reader } from './reader.ts';
import { spec } from './spec.ts';

export default pullSource({
  summary: 'Reads OTLP protobuf from a NATS JetStream stream, and acknowledges each message once it is delivered.',
  spec,
  traits: ({ url, stream, durable, subject }) => ({
    addresses: url,
    consumer: durable === undefined ? undefined : { name: durable, place: `${url.toSorted()} ${stream}`, subject },
  }),
  run: (spec, context, stopped) => new Reader(spec, context, stopped).run(),
});
