import protobuf from 'protobufjs';
import type { Field, MessageType } from '../../src/otlp/schema.ts';

/** Gives protobufjs's own types for OTLP's messages, with their fields named by `nameOf`. */
export function reflector(nameOf: (field: Field) => string) {
  const root = new protobuf.Root();
  return function reflect(type: MessageType): protobuf.Type {
    const known = root.get(type.name);
    if (known) return known as protobuf.Type;
    const reflected = new protobuf.Type(type.name);
    root.add(reflected);
    for (const field of type.fields) {
      const name = nameOf(field);
      const kind = field.message ? reflect(field.message).name : field.kind === 'enum' ? 'int32' : field.kind;
      const rule = field.repeated ? 'repeated' : undefined;
      reflected.add(new protobuf.Field(name, field.number, kind, rule, undefined, { packed: true }));
      if (field.presence && !field.oneof && !field.message) reflected.add(new protobuf.OneOf(`_${name}`, [name]));
    }
    const oneof = type.fields.filter((field) => field.oneof).map(nameOf);
    if (oneof.length > 0) reflected.add(new protobuf.OneOf('choice', oneof));
    return reflected;
  };
}
