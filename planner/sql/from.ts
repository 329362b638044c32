import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { parseExpression } from './expressions.ts';
import { listEnds, parseParenthesizedQuery, parseValues } from './query.ts';
import type { Alias, JoinedTables, JoinKind, Name, Query, TableFunction, TableReference } from './syntax.ts';

export function parseFrom(cursor: Cursor): TableReference {
  let left = parseJoins(cursor);
  while (cursor.accept(',') && !listEnds(cursor)) {
    const right = parseJoins(cursor);
    left = { kind: 'join', at: right.at, type: 'inner', left, right };
  }
  return left;
}

function parseJoins(cursor: Cursor): TableReference {
  return cursor.nested(1, () => extendWithJoins(cursor, parseTable(cursor)));
}

function extendWithJoins(cursor: Cursor, first: TableReference): TableReference {
  let left = first;
  for (;;) {
    const at = cursor.peek();
    cursor.refuse('asof', 'ASOF JOIN');
    cursor.refuse('positional', 'POSITIONAL JOIN');
    if (cursor.accept('cross')) {
      cursor.expect('join');
      left = { kind: 'join', at, type: 'inner', left, right: parseTable(cursor) };
    } else if (cursor.accept('natural')) {
      const type = parseJoinKind(cursor);
      if (type === undefined) throw cursor.unexpected('JOIN');
      left = { kind: 'join', at, type, left, right: parseTable(cursor), using: 'natural' };
    } else {
      const type = parseJoinKind(cursor);
      if (type === undefined) return left;
      // In `a JOIN b JOIN c ON x ON y`, the right side is itself a join.
      left = { kind: 'join', at, type, left, right: parseJoins(cursor), ...parseConstraint(cursor) };
    }
  }
}

function parseJoinKind(cursor: Cursor): JoinKind | undefined {
  if (cursor.accept('join')) return 'inner';
  const type = cursor.acceptOneOf('inner', 'left', 'right', 'full', 'semi', 'anti');
  if (type === undefined) return undefined;
  if (type === 'left' || type === 'right' || type === 'full') cursor.accept('outer');
  cursor.expect('join');
  return type;
}

function parseConstraint(cursor: Cursor): Pick<JoinedTables, 'on' | 'using'> {
  if (cursor.accept('on')) return { on: parseExpression(cursor) };
  if (!cursor.accept('using')) throw cursor.unexpected('ON or USING');
  return { using: cursor.parenthesized(() => cursor.identifier('a column name')) };
}

function parseTable(cursor: Cursor): TableReference {
  // Every derived table may read the tables to its left, so the keyword adds nothing.
  cursor.accept('lateral');
  const table = parseTableSource(cursor);
  cursor.refuse('tablesample');
  cursor.refuse('pivot');
  cursor.refuse('unpivot');
  return table;
}

function parseTableSource(cursor: Cursor): TableReference {
  const at = cursor.peek();
  if (cursor.seesParenthesizedQuery()) {
    return { kind: 'derived', at, query: parseParenthesizedQuery(cursor), alias: parseAlias(cursor) };
  }
  if (cursor.sees('values', '(')) {
    const query: Query = { kind: 'query', at, commonTables: [], body: parseValues(cursor), orderBy: [] };
    return { kind: 'derived', at, query, alias: parseAlias(cursor) };
  }
  if (cursor.accept('(')) return parseParenthesizedJoin(cursor);
  const name: Name =
    at.kind === 'string' ? { kind: 'name', at, parts: [cursor.next().text] } : cursor.name('a table');
  if (!cursor.sees('(')) return { kind: 'table', at, name, alias: parseAlias(cursor) };
  const args = cursor.accept('(', ')') ? [] : cursor.parenthesized(() => parseTableArgument(cursor));
  cursor.refuse('with ordinality');
  return { kind: 'function', at, name: name.parts.join('.'), args, alias: parseAlias(cursor) };
}

/** With an alias, the join is a derived table that selects everything. */
function parseParenthesizedJoin(cursor: Cursor): TableReference {
  const from = parseJoins(cursor);
  cursor.expect(')');
  const alias = parseAlias(cursor);
  if (alias === undefined) return from;
  const { at } = from;
  const body = {
    kind: 'select',
    at,
    distinct: false,
    items: [{ expr: { kind: 'star', at } }],
    from,
  } as const;
  return { kind: 'derived', at, alias, query: { kind: 'query', at, commonTables: [], body, orderBy: [] } };
}

function parseTableArgument(cursor: Cursor): TableFunction['args'][number] {
  const { kind } = cursor.peek();
  const isNamed = (kind === 'word' || kind === 'quoted') && ['=', ':=', '=>'].includes(cursor.peek(1).key);
  if (!isNamed) return { value: parseExpression(cursor) };
  const name = cursor.label('a name');
  cursor.next();
  return { name, value: parseExpression(cursor) };
}

function parseAlias(cursor: Cursor): Alias | undefined {
  if (cursor.sees(':')) throw notSupported('A prefix alias for a table', cursor.peek());
  const name = cursor.alias();
  return name && { ...name, columns: cursor.columnNames() };
}
