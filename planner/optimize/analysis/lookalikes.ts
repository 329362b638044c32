import { elementOf, type SqlType } from '../../plan/index.ts';

/**
 * Whether two values of the type can be equal and yet be told apart, like 0.0 and -0.0, or a month and 30 days.
 * They share a group or a partition, so a predicate on the key may hold for only some of its rows.
 */
export function hasLookalikes(type: SqlType): boolean {
  if (type.kind === 'list' || type.kind === 'map') return hasLookalikes(elementOf(type));
  if (type.kind === 'struct') return type.fields.some((field) => hasLookalikes(field.type));
  return type.kind === 'float' || type.kind === 'interval';
}
