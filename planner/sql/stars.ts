/** `*` with its modifiers, and `COLUMNS(…)`. */
import type { Cursor } from './cursor.ts';
import { parseExpression } from './expressions.ts';
import type { Expression, Name, Position, Star } from './syntax.ts';

export function parseStar(cursor: Cursor, at: Position, table?: string): Star {
  cursor.expect('*');
  const isExcept =
    cursor.sees('except', '(') && !['select', 'from', 'values', 'with', '('].includes(cursor.peek(2).key);
  const exclude = cursor.accept(isExcept ? 'except' : 'exclude')
    ? oneOrMany(cursor, () => cursor.name('a column name'))
    : undefined;
  const replace = cursor.accept('replace') ? oneOrMany(cursor, () => parseReplacement(cursor)) : undefined;
  const rename = cursor.accept('rename') ? oneOrMany(cursor, () => parseRenaming(cursor)) : undefined;
  return { kind: 'star', at, table, exclude, replace, rename };
}

function oneOrMany<Item>(cursor: Cursor, item: () => Item): Item[] {
  return cursor.sees('(') ? cursor.parenthesized(item) : [item()];
}

function parseReplacement(cursor: Cursor): { name: Name; expr: Expression } {
  const expr = parseExpression(cursor);
  cursor.expect('as');
  return { expr, name: cursor.name('a column name') };
}

function parseRenaming(cursor: Cursor): { name: Name; to: string } {
  const name = cursor.name('a column name');
  cursor.expect('as');
  return { name, to: cursor.label('a name').text };
}
