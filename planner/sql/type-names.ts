import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { words } from './keywords.ts';
import type { TypeName } from './syntax.ts';

const COMPOSITES = words('struct row map union enum');

/** A name of several words comes back as its one-word synonym. */
export function parseTypeName(cursor: Cursor): TypeName {
  const { key } = cursor.peek();
  if (COMPOSITES.has(key)) throw notSupported(`The type ${key.toUpperCase()}`, cursor.peek());
  let { text, at } = cursor.identifier('a type');
  if (key === 'double') cursor.accept('precision');
  if (key === 'char' || key === 'character') cursor.accept('varying');
  const modifiers = cursor.sees('(') ? cursor.parenthesized(() => parseModifier(cursor)) : [];
  if (key === 'timestamp' || key === 'time') {
    if (cursor.accept('with', 'time', 'zone')) text = `${key.toUpperCase()}TZ`;
    else cursor.accept('without', 'time', 'zone');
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
