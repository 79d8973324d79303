import { type Field, InstrumentationScope, leadsToRecords, type MessageType, Metric, Resource } from './schema.ts';

/**
 * What is left out for an unreadable value in or below a field: whatever the enclosing message's own field says, the
 * records in that element of the list, or only the field (of a list, the element).
 */
export type FlawCost = 'parent' | 'records' | 'itself';

/**
 * A resource or a scope is shared by the whole request, so a flaw in it costs only the field or the attribute. A
 * metric's name, unit and temporality give its points their meaning, so a flaw in those costs the points.
 */
export function flawCost(type: MessageType, field: Field): FlawCost {
  if (leadsToRecords(field)) return field.repeated ? 'records' : 'parent';
  if (type === Metric) return field.name === 'description' || field.name === 'metadata' ? 'itself' : 'parent';
  const shared = type === Resource || type === InstrumentationScope;
  return shared || type.byName.has('resource') || type.byName.has('scope') ? 'itself' : 'parent';
}
