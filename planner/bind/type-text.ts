import type { SqlType } from '../plan/index.ts';
import { Cursor } from '../sql/cursor.ts';
import { parseTypeName } from '../sql/type-names.ts';
import { bindType } from './type-names.ts';

/** The type that a string such as `'DECIMAL(4,1)[]'` names. */
export function typeNamed(text: string): SqlType {
  const cursor = new Cursor(text);
  const name = parseTypeName(cursor);
  if (cursor.peek().kind !== 'end') throw cursor.unexpected('the end of the type');
  return bindType(name);
}
