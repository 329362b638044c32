/** A name in an expression: a column, a field of one, a whole row, or a word such as `current_date`. */
import { type Expr, isJson, isNested } from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { Name, Position } from '../sql/syntax.ts';
import { callFunction, fieldOf } from './calls.ts';
import { clockKeyword } from './clock.ts';
import { counted, invalid } from './context.ts';
import { MISSING_KEYWORDS } from './missing-functions.ts';
import { checkSchema, isOwnSchema, lookUp, readable, type Scope, unknownColumn } from './scope.ts';

/** Database, schema, table and column. */
const MAX_NAME_PARTS = 4;

export function bindName(scope: Scope, name: Name): Expr {
  const { context } = scope;
  const { parts, at } = name;
  // In `a.b.c`, the longest beginning that names a column does, and the rest are its fields.
  for (let length = Math.min(parts.length, MAX_NAME_PARTS); length > 0; length--) {
    const own = parts.slice(0, length);
    const column = isOwnSchema(own.slice(0, -2)) ? lookUp(scope, { ...name, parts: own }) : undefined;
    if (column === undefined || (length < parts.length && !isNested(column.type) && !isJson(column.type)))
      continue;
    context.descend(parts.length - length, at);
    context.ascend(parts.length - length);
    return parts.slice(length).reduce((value, field) => fieldOf(context, value, field, at), column);
  }
  checkSchema(name, 2);
  const keyword = parts.join('.').toLowerCase();
  const value = wholeRow(scope, keyword, at) ?? clockKeyword(context, keyword);
  if (value !== undefined) return value;
  if (!MISSING_KEYWORDS.has(keyword)) throw unknownColumn(scope, name);
  if (context.functions.scalar(keyword) === undefined) throw notSupported(keyword, at);
  return callFunction(context, keyword, [], at);
}

function wholeRow(innermost: Scope, key: string, at: Position): Expr | undefined {
  for (let scope: Scope | undefined = innermost; scope !== undefined; scope = scope.outer) {
    if (!scope.names.tables.some((table) => table.key === key)) continue;
    const columns = scope.expand({ kind: 'star', at, table: key });
    const values = columns.map((column) => readable(column, at));
    return callFunction(
      scope.context,
      'struct_pack',
      values,
      at,
      columns.map(({ name }) => name),
    );
  }
  return undefined;
}

/** `#2`. */
export function bindPosition({ names: { columns } }: Scope, number: number, at: Position): Expr {
  if (number >= 1 && number <= columns.length) return readable(columns[number - 1], at);
  throw invalid(`#${number} is out of range: the input has ${counted(columns.length, 'column')}`, at);
}
