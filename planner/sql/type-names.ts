import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { INTERVAL_UNITS, words } from './keywords.ts';
import type { TypeName } from './syntax.ts';

const COMPOSITES = words('struct row map union enum');

/** Words that add nothing, such as the second of DOUBLE PRECISION, are dropped. */
export function parseTypeName(cursor: Cursor): TypeName {
  const { key } = cursor.peek();
  if (COMPOSITES.has(key)) throw notSupported(`The type ${key.toUpperCase()}`, cursor.peek());
  const at = cursor.peek();
  let { text } = cursor.identifier('a type');
  if (key === 'double') cursor.accept('precision');
  if (key === 'char' || key === 'character') cursor.accept('varying');
  const modifiers = cursor.sees('(') ? cursor.parenthesized(() => parseModifier(cursor)) : [];
  if (key === 'timestamp' || key === 'time') {
    if (cursor.accept('with', 'time', 'zone')) text = `${key.toUpperCase()} WITH TIME ZONE`;
    else cursor.accept('without', 'time', 'zone');
  }
  if (key === 'interval' && INTERVAL_UNITS.has(cursor.peek().key)) {
    throw notSupported('An INTERVAL type with a unit', cursor.peek(), 'Write INTERVAL (amount) DAY.');
  }
  cursor.refuse('[', 'A list type');
  cursor.refuse('array', 'A list type');
  return { text, at, modifiers };
}

function parseModifier(cursor: Cursor): number {
  const { kind, text } = cursor.peek();
  if (kind !== 'number' || !/^\d+$/.test(text)) throw cursor.unexpected('a whole number');
  return Number(cursor.next().text);
}
