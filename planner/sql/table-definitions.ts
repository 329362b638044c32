/** What stands between the parentheses of CREATE TABLE. */
import type { Cursor } from './cursor.ts';
import { parseArithmetic } from './expressions.ts';
import type { ColumnDeclaration, CreateTable, KeyDeclaration } from './syntax.ts';
import { parseTypeName } from './type-names.ts';

const MISSING_OPTIONS = ['foreign key', 'check', 'references', 'collate', 'generated', 'using compression'];

export function parseTableElements(cursor: Cursor): Pick<CreateTable, 'columns' | 'keys'> {
  const columns: ColumnDeclaration[] = [];
  const keys: KeyDeclaration[] = [];
  cursor.parenthesized(() => {
    const at = cursor.peek();
    skipConstraintName(cursor);
    cursor.refuse('foreign key');
    cursor.refuse('check');
    const kind = acceptKey(cursor);
    if (kind === undefined) columns.push(parseColumn(cursor, keys));
    else keys.push({ at, kind, columns: cursor.parenthesized(() => cursor.identifier('a column name')) });
  });
  return { columns, keys };
}

function skipConstraintName(cursor: Cursor): void {
  if (cursor.accept('constraint')) cursor.identifier('a name for the constraint');
}

function acceptKey(cursor: Cursor): KeyDeclaration['kind'] | undefined {
  if (cursor.accept('primary', 'key')) return 'PRIMARY KEY';
  return cursor.accept('unique') ? 'UNIQUE' : undefined;
}

/** A key that is declared with the column is added to `keys`. */
function parseColumn(cursor: Cursor, keys: KeyDeclaration[]): ColumnDeclaration {
  const name = cursor.identifier('a column name');
  refuseOptions(cursor);
  let column: ColumnDeclaration = { name, type: parseTypeName(cursor), notNull: false };
  for (;;) {
    skipConstraintName(cursor);
    refuseOptions(cursor);
    const at = cursor.peek();
    const kind = acceptKey(cursor);
    if (kind !== undefined) keys.push({ at, kind, columns: [name] });
    else if (cursor.accept('not', 'null')) column = { ...column, notNull: true };
    else if (cursor.accept('default')) {
      const first = cursor.peek();
      column = { ...column, default: { expr: parseArithmetic(cursor), sql: cursor.textFrom(first) } };
    } else if (!cursor.accept('null')) return column;
  }
}

function refuseOptions(cursor: Cursor): void {
  for (const option of MISSING_OPTIONS) cursor.refuse(option);
  cursor.refuse('as', 'A generated column');
}
