import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { INTERVAL_UNITS, words } from './keywords.ts';
import type { TypeName } from './syntax.ts';

const MISSING_TYPES = words('union enum');

/** The length of an array, as in `INT[3]`, is dropped. */
export function parseTypeName(cursor: Cursor): TypeName {
  let type = cursor.nested(1, () => parseComposite(cursor) ?? parsePlain(cursor));
  for (let depth = 1; cursor.sees('[') || cursor.sees('array'); depth++) {
    cursor.accept('array');
    if (cursor.accept('[')) {
      if (!cursor.sees(']')) parseModifier(cursor);
      cursor.expect(']');
    }
    const element = type;
    type = cursor.nested(depth, () => ({
      text: 'LIST',
      at: element.at,
      modifiers: [],
      parts: [{ type: element }],
    }));
  }
  return type;
}

function parseComposite(cursor: Cursor): TypeName | undefined {
  const at = cursor.peek();
  const key = cursor.peek(1).key === '(' ? cursor.acceptOneOf('struct', 'row', 'map', 'tuple') : undefined;
  if (key === undefined) return undefined;
  const parts = cursor.parenthesized(() => ({
    name: key === 'map' || key === 'tuple' ? undefined : cursor.label('the name of a field').text,
    type: parseTypeName(cursor),
  }));
  return { text: key === 'map' ? 'MAP' : 'STRUCT', at, modifiers: [], parts };
}

/** Words that add nothing, such as the second of DOUBLE PRECISION, are dropped. */
function parsePlain(cursor: Cursor): TypeName {
  const { key } = cursor.peek();
  if (MISSING_TYPES.has(key)) throw notSupported(`The type ${key.toUpperCase()}`, cursor.peek());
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
  return { text, at, modifiers };
}

function parseModifier(cursor: Cursor): number {
  const { kind, text } = cursor.peek();
  if (kind !== 'number' || !/^\d+$/.test(text)) throw cursor.unexpected('a whole number');
  return Number(cursor.next().text);
}
