/** The one cel-js environment. Start-up time is short, so a type, variable or function joins it when first used. */
import { KeyValue, type MessageType } from '../otlp/schema.ts';
import { lazy } from '../util/lazy.ts';
import { celJs } from '../util/libraries.ts';
import { OWN } from './ast.ts';
import { nameIn, OWN_FUNCTIONS } from './library.ts';
import { REQUEST_FIELDS, RequestView, type Variable } from './variables.ts';
import { typeOfField, viewClass } from './views.ts';

const fieldsByType = new Map<string, Readonly<Record<string, string>>>();
const functions = new Set<string>();

export const environment = lazy(
  () =>
    new (celJs().Environment)({
      homogeneousAggregateLiterals: false,
      enableOptionalTypes: true,
      limits: { maxAstNodes: 5000, maxDepth: 100 },
    }),
);

/** The fields of a declared message type, with their CEL types. */
export const fieldsOf = (type: string): Readonly<Record<string, string>> | undefined => fieldsByType.get(type);

function declareType(name: string, ctor: new (...parts: never[]) => object, fields: Record<string, string>): void {
  fieldsByType.set(name, fields);
  environment().registerType(name, { ctor, fields });
}

function declareMessage(type: MessageType): void {
  if (fieldsByType.has(type.name)) return;
  declareType(type.name, viewClass(type), Object.fromEntries(type.fields.map((one) => [one.name, typeOfField(one)])));
  for (const { message } of type.fields) if (message) declareMessage(message);
}

export function declareVariable(name: string, { type, message }: Variable): void {
  if (environment().hasVariable(name)) return;
  if (message) declareMessage(message);
  if (name === 'request') declareType(type, RequestView, REQUEST_FIELDS);
  environment().registerVariable(name, type);
}

/** Returns the name under which Weir's overloads of a function are known to cel-js. */
export function declareFunction(name: string): string {
  if (functions.has(name)) return OWN + name;
  functions.add(name);
  for (const [signature, handler] of Object.entries(OWN_FUNCTIONS)) {
    if (nameIn(signature) !== name) continue;
    if (signature.includes(KeyValue.name)) declareMessage(KeyValue);
    const renamed = signature.replace(`${name}(`, `${OWN}${name}(`);
    environment().registerFunction(renamed, handler as (...values: unknown[]) => unknown, { async: false });
  }
  return OWN + name;
}
