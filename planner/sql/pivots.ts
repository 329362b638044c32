/** PIVOT and UNPIVOT, each as the standard's clause after a table and as DuckDB's statement. */
import { partsOf } from './collections.ts';
import type { Cursor } from './cursor.ts';
import { parseArithmetic, parseExpression } from './expressions.ts';
import { parseAlias, parseJoins } from './from.ts';
import { listEnds, parseParenthesizedQuery, parseSelectItem } from './query.ts';
import type { Identifier, Pivot, PivotAxis, PivotEntry, TableReference, Unpivot } from './syntax.ts';

export function parsePivotStatement(cursor: Cursor): Pivot {
  const at = cursor.next();
  const source = parseJoins(cursor);
  const axes = cursor.accept('on') ? cursor.list(() => parseAxis(cursor)) : [];
  const using = cursor.accept('using')
    ? cursor.list(
        () => parseSelectItem(cursor),
        () => listEnds(cursor),
      )
    : [];
  return { kind: 'pivot', at, source, axes, using, groupBy: parseGroups(cursor) };
}

export function parsePivotClause(cursor: Cursor, source: TableReference): Pivot {
  const at = cursor.next();
  cursor.expect('(');
  const using = cursor.list(() => parseSelectItem(cursor));
  cursor.expect('for');
  const axes = [parseAxis(cursor)];
  while (!cursor.sees(')') && !cursor.sees('group')) axes.push(parseAxis(cursor));
  const groupBy = parseGroups(cursor);
  cursor.expect(')');
  return { kind: 'pivot', at, source, axes, using, groupBy, alias: parseAlias(cursor) };
}

export function parseUnpivotStatement(cursor: Cursor): Unpivot {
  const at = cursor.next();
  const source = parseJoins(cursor);
  cursor.expect('on');
  const entries = cursor.list(() => parseEntry(cursor));
  const unpivot = { kind: 'unpivot', at, source, entries, keepsNulls: false } as const;
  if (!cursor.accept('into'))
    return { ...unpivot, name: { text: 'name', at }, values: [{ text: 'value', at }] };
  cursor.expect('name');
  const name = cursor.label('a name');
  if (!cursor.acceptOneOf('value', 'values')) throw cursor.unexpected('VALUE');
  return {
    ...unpivot,
    name,
    values: cursor.sees('(') ? cursor.columnNames() : cursor.list(() => cursor.label('a name')),
  };
}

export function parseUnpivotClause(cursor: Cursor, source: TableReference): Unpivot {
  const at = cursor.next();
  const keepsNulls = cursor.accept('include', 'nulls');
  if (!keepsNulls) cursor.accept('exclude', 'nulls');
  cursor.expect('(');
  const values = cursor.sees('(') ? cursor.columnNames() : [cursor.identifier('a name')];
  cursor.expect('for');
  const name = cursor.identifier('a name');
  cursor.expect('in');
  const entries = cursor.parenthesized(() => parseEntry(cursor));
  cursor.expect(')');
  return { kind: 'unpivot', at, source, entries, keepsNulls, name, values, alias: parseAlias(cursor) };
}

function parseGroups(cursor: Cursor): Identifier[] | undefined {
  return cursor.accept('group', 'by') ? cursor.list(() => cursor.identifier('a column name')) : undefined;
}

function parseAxis(cursor: Cursor): PivotAxis {
  const exprs = partsOf(parseArithmetic(cursor));
  if (!cursor.accept('in')) return { exprs };
  if (cursor.seesParenthesizedQuery()) return { exprs, query: parseParenthesizedQuery(cursor) };
  return { exprs, entries: cursor.parenthesized(() => parseEntry(cursor)) };
}

function parseEntry(cursor: Cursor): PivotEntry {
  return { exprs: partsOf(parseExpression(cursor)), alias: cursor.alias()?.text };
}
