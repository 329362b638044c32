/** The columns, keys and layout of CREATE TABLE. */
import type {
  ColumnDeclaration,
  CreateTable,
  DistributedBy,
  KeyDeclaration,
  Layout,
  StoredExpression,
} from './commands.ts';
import { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';
import { parseArithmetic, parseExpression } from './expressions.ts';
import type { Expression } from './syntax.ts';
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
export function parseColumn(cursor: Cursor, keys: KeyDeclaration[]): ColumnDeclaration {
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
    else if (column.default === undefined && cursor.accept('default'))
      column = { ...column, default: parseStored(cursor, parseDefault) };
    else if (!cursor.accept('null')) return column;
  }
}

/** A looser operator would take a NOT NULL that follows for its own. */
function parseDefault(cursor: Cursor): Expression {
  if (cursor.sees('not')) throw cursor.unexpected('a value, or an expression in parentheses');
  return parseArithmetic(cursor);
}

/** SET DEFAULT takes any expression, but in a column's declaration some need parentheses. */
export function asDeclaredDefault(sql: string): string {
  const cursor = new Cursor(sql);
  if (!cursor.sees('not')) parseDefault(cursor);
  return cursor.peek().kind === 'end' ? sql : `(${sql})`;
}

function refuseOptions(cursor: Cursor): void {
  for (const option of MISSING_OPTIONS) cursor.refuse(option);
  cursor.refuse('as', 'A generated column');
}

export function parseStored(cursor: Cursor, parse: (cursor: Cursor) => Expression): StoredExpression {
  const first = cursor.peek();
  return { expr: parse(cursor), sql: cursor.textFrom(first) };
}

/** The two clauses come in either order. */
export function parseLayout(cursor: Cursor): Layout {
  let layout: Layout = {};
  for (;;) {
    const at = cursor.peek();
    let clause: Layout;
    if (cursor.accept('partition', 'by') || cursor.accept('partitioned', 'by'))
      clause = { partitionBy: cursor.parenthesized(() => parseStored(cursor, parseExpression)) };
    else if (cursor.accept('distributed', 'by')) clause = { distributedBy: parseDistribution(cursor) };
    else break;
    if (Object.keys(clause).some((key) => key in layout))
      throw errorAt('SQL_SYNTAX', `${at.key.toUpperCase()} BY is given twice`, at);
    layout = { ...layout, ...clause };
  }
  cursor.refuse('sorted by');
  cursor.refuse('with (', 'A table option');
  return layout;
}

function parseDistribution(cursor: Cursor): DistributedBy {
  const at = cursor.peek();
  const method = cursor.acceptOneOf('hash', 'modulo');
  if (method === undefined) throw cursor.unexpected('HASH or MODULO');
  const columns = cursor.parenthesized(() => cursor.identifier('a column name'));
  cursor.expect('buckets');
  const sign = cursor.accept('-') ? -1 : 1;
  if (cursor.peek().kind !== 'number') throw cursor.unexpected('the number of buckets');
  const count = cursor.next();
  return {
    at,
    method,
    columns,
    buckets: { count: sign * Number(count.text.replaceAll('_', '')), at: count },
  };
}
