/** The typing rules in which Weir differs from cel-js. Each is given the rule that it replaces. */
import { type Check, type Checker, type Node, operandsOf, type Type } from './ast.ts';
import { fieldsOf } from './environment.ts';
import { Mistake } from './error.ts';
import { didYouMean } from './near-miss.ts';
import { DURATION, TIMESTAMP } from './time.ts';

type Rule = (stock: Check) => Check;

/** Not known before evaluation. A `param` is the element type of an empty list or map. */
const isOpen = ({ kind }: Type): boolean => kind === 'dyn' || kind === 'param';
const isNumber = ({ name }: Type): boolean => name === 'int' || name === 'uint' || name === 'double';
const isOrdered = (type: Type): boolean =>
  isOpen(type) || isNumber(type) || ['string', 'bytes', 'bool', TIMESTAMP, DURATION].includes(type.name);

/** Whether values of the two types can be equal. Numbers of different types can, so `record.flags == 1` is allowed. */
function alike(a: Type | undefined, b: Type | undefined): boolean {
  if (!a || !b || a === b || isOpen(a) || isOpen(b) || (isNumber(a) && isNumber(b))) return true;
  return (
    a.kind === b.kind && a.valueType !== undefined && alike(a.keyType, b.keyType) && alike(a.valueType, b.valueType)
  );
}

/** What somebody who combined values of these types most likely wanted. */
export function adviseOn(types: readonly Type[]): string | undefined {
  const names = types.map((type) => type.name);
  if (names.includes('null')) return 'an unset field reads as its default, so test it with has()';
  if (names.includes('AnyValue')) return 'read one of its fields, such as string_value or int_value';
  if (names.includes('list<KeyValue>'))
    return "attributes are a list, so use get_attr('key'), attr('key') or has_attr('key')";
  if (types.length === 1 && fieldsOf(names[0])?.attributes) return 'attribute functions are called on its attributes';
  if (names.includes('bytes') && names.includes('string')) return 'for an id, use its hex()';
  if (types.length === 2 && types.every(isNumber)) return 'convert one side with int(), uint() or double()';
  return names.includes('string') && types.some(isNumber)
    ? 'convert one side with string() or int(), or read an attribute in its own type with attr()'
    : undefined;
}

const relation =
  (allows: (left: Type, right: Type) => boolean): Rule =>
  () =>
  (checker, node, scope) => {
    const types = operandsOf(node).map((operand) => checker.check(operand, scope));
    if (allows(types[0], types[1])) return checker.getType('bool');
    throw new Mistake(`no such overload: ${types[0].name} ${node.op} ${types[1].name}`, node.start, adviseOn(types));
  };

const equality = relation(alike);
const ordering = relation((a, b) => alike(a, b) && isOrdered(a) && isOrdered(b));
const membership = relation(
  (a, b) => isOpen(b) || ((b.kind === 'list' || b.kind === 'map') && alike(a, b.keyType ?? b.valueType)),
);

function fieldType(holder: Type, name: string, node: Node): string {
  if (holder.kind === 'map') return (holder.valueType as Type).name;
  const fields = fieldsOf(holder.name);
  if (fields && Object.hasOwn(fields, name)) return fields[name];
  const known = Object.keys(fields ?? {});
  const advice = fields ? (didYouMean(name, known) ?? `it has ${known.join(', ')}`) : adviseOn([holder]);
  throw new Mistake(`${holder.name} has no field '${name}'`, node.pos, advice);
}

function elementType(holder: Type, key: Type, node: Node): string {
  const isIndex = isOpen(key) || key.name === 'int' || key.name === 'uint';
  if (holder.kind === 'list' ? isIndex : holder.kind === 'map' && alike(holder.keyType, key)) {
    return (holder.valueType as Type).name;
  }
  throw new Mistake(`${holder.name} cannot be indexed by ${key.name}`, node.start, adviseOn([holder]));
}

/** `.`, `[]` and their optional forms. cel-js lets any name through after `.?`. */
const access: Rule = () => (checker, node, scope) => {
  const [outer, key] = operandsOf(node).map((operand) => checker.check(operand, scope));
  const holder = outer.kind === 'optional' ? (outer.valueType as Type) : outer;
  let name = 'dyn';
  if (!isOpen(holder)) {
    name = node.op === '.' || node.op === '.?' ? fieldType(holder, node.args[1], node) : elementType(holder, key, node);
  }
  return checker.getType(outer.kind === 'optional' || node.op.includes('?') ? `optional<${name}>` : name);
};

const joined = (checker: Checker, left: Type, right: Type): Type =>
  left.hasDynType || right.hasDynType ? checker.getType('list') : isOpen(left.valueType as Type) ? right : left;

/** cel-js gives a sum the type of its left side, and then trusts that type. */
const addition: Rule = (stock) => (checker, node, scope) => {
  const type = stock(checker, node, scope);
  const [left, right] = operandsOf(node).map((operand) => operand.checkedType);
  if (type.kind === 'list') return joined(checker, left, right);
  if (right.name === TIMESTAMP) return right;
  return type.name === DURATION && right.hasDynType ? checker.getType('dyn') : type;
};

/** cel-js lets a `param` escape as the type of a value, and cannot go on from there. */
const closed: Rule = (stock) => (checker, node, scope) => {
  const type = stock(checker, node, scope);
  return isOpen(type) ? checker.getType('dyn') : type;
};

export const TYPE_RULES: Partial<Record<Node['op'], Rule>> = {
  '==': equality,
  '!=': equality,
  '<': ordering,
  '<=': ordering,
  '>': ordering,
  '>=': ordering,
  in: membership,
  '.': access,
  '.?': access,
  '[]': access,
  '[?]': access,
  '+': addition,
  id: closed,
  rcall: closed,
};
