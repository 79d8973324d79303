/** Short ways to write OTLP data, in the shape that the oracle encodes. */

export function value(plain) {
  if (typeof plain === 'string') return { string_value: plain };
  if (typeof plain === 'boolean') return { bool_value: plain };
  if (typeof plain === 'bigint' || Number.isInteger(plain)) return { int_value: BigInt(plain) };
  if (typeof plain === 'number') return { double_value: plain };
  if (plain instanceof Uint8Array) return { bytes_value: plain };
  if (Array.isArray(plain)) return { array_value: { values: plain.map(value) } };
  return plain === null ? {} : { kvlist_value: { values: attributes(plain) } };
}

export const attributes = (object) => Object.entries(object).map(([key, plain]) => ({ key, value: value(plain) }));

/** The reverse of `value`. Integers come back as bigints. */
export function plainValue(any) {
  if (any?.array_value) return (any.array_value.values ?? []).map(plainValue);
  if (any?.kvlist_value) return plainAttributes(any.kvlist_value.values);
  return Object.values(any ?? {})[0] ?? null;
}

export const plainAttributes = (list = []) => Object.fromEntries(list.map((a) => [a.key ?? '', plainValue(a.value)]));

export const log = (body, attrs = {}, fields = {}) => ({ body: value(body), attributes: attributes(attrs), ...fields });

export const span = (name, attrs = {}, fields = {}) => ({
  trace_id: new Uint8Array(16).fill(1),
  span_id: new Uint8Array(8).fill(2),
  name,
  attributes: attributes(attrs),
  ...fields,
});

export const gauge = (name, ...pointAttributes) => ({
  name,
  gauge: {
    data_points: (pointAttributes.length > 0 ? pointAttributes : [{}]).map((a) => ({
      as_double: 1.5,
      attributes: attributes(a),
    })),
  },
});

const CHECKOUT = { 'service.name': 'checkout' };

const envelope =
  (noun, list) =>
  (items, resource: object = CHECKOUT) => ({
    [`resource_${noun}`]: [
      {
        resource: { attributes: attributes(resource) },
        [`scope_${noun}`]: [{ scope: { name: 'test' }, [list]: items }],
      },
    ],
  });

export const logs = envelope('logs', 'log_records');
export const traces = envelope('spans', 'spans');
export const metrics = envelope('metrics', 'metrics');
