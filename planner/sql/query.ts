import type { Cursor } from './cursor.ts';
import { errorAt, notSupported, QUERY_DEPTH } from './errors.ts';
import { parseExpression } from './expressions.ts';
import { parseFrom } from './from.ts';
import { words } from './keywords.ts';
import { parseOperand } from './operands.ts';
import type {
  CommonTable,
  Expression,
  OrderItem,
  Query,
  QueryBody,
  Select,
  SelectItem,
  SetOperation,
  ValuesList,
} from './syntax.ts';

const AFTER_LIST = words(
  ') ; from where group having window qualify order limit offset fetch union intersect except',
);
const OTHER_QUERIES = words('pivot unpivot describe summarize show update delete merge');

export function parseQuery(cursor: Cursor, commonTables = parseWith(cursor)): Query {
  return cursor.nested(QUERY_DEPTH, () => {
    const at = cursor.peek();
    const body = parseSetOperations(cursor, ['union', 'except'], () =>
      parseSetOperations(cursor, ['intersect'], () => parseQueryOperand(cursor)),
    );
    const orderBy = cursor.accept('order') ? parseOrderBy(cursor) : [];
    const query: Query = { kind: 'query', at, commonTables, body, orderBy, ...parseLimits(cursor) };
    cursor.refuse('for', 'A locking clause');
    return body.kind === 'query' ? merged(query, body) : query;
  });
}

/** In `(SELECT a FROM t) ORDER BY b`, the parentheses hide nothing from the ORDER BY. */
function merged(outer: Query, inner: Query): Query {
  const isBare = inner.commonTables.length + inner.orderBy.length === 0 && !inner.limit && !inner.offset;
  return isBare ? { ...outer, body: inner.body } : outer;
}

export function parseParenthesizedQuery(cursor: Cursor): Query {
  cursor.expect('(');
  const query = parseQuery(cursor);
  cursor.expect(')');
  return query;
}

export function parseWith(cursor: Cursor): CommonTable[] {
  if (!cursor.accept('with')) return [];
  cursor.refuse('recursive', 'WITH RECURSIVE');
  return cursor.list(() => {
    const name = { ...cursor.identifier('a name for the query'), columns: cursor.columnNames() };
    cursor.expect('as');
    // Only a hint: it cannot change the answer.
    if (!cursor.accept('materialized')) cursor.accept('not', 'materialized');
    return { name, query: cursor.nested(1, () => parseParenthesizedQuery(cursor)) };
  });
}

function parseSetOperations(
  cursor: Cursor,
  keys: readonly ('union' | 'intersect' | 'except')[],
  operand: () => QueryBody,
): QueryBody {
  let result = operand();
  let run: { op: SetOperation['op']; operands: QueryBody[] } | undefined;
  for (;;) {
    const at = cursor.peek();
    const key = cursor.acceptOneOf(...keys);
    if (key === undefined) return result;
    const all = cursor.acceptOneOf('all', 'distinct') === 'all';
    if (all && key !== 'union') throw notSupported(`${key.toUpperCase()} ALL`, at);
    cursor.refuse('by name', 'UNION BY NAME');
    const op = all ? 'union all' : key;
    if (run?.op !== op) {
      run = { op, operands: [result] };
      result = { kind: 'setOperation', at, ...run };
    }
    run.operands.push(operand());
  }
}

function parseQueryOperand(cursor: Cursor): QueryBody {
  const at = cursor.peek();
  if (at.key === '(') return parseParenthesizedQuery(cursor);
  if (at.key === 'values') return parseValues(cursor);
  if (at.key === 'select' || at.key === 'from') return parseSelect(cursor);
  if (cursor.accept('table')) {
    const from = { kind: 'table', at, name: cursor.name('a table name') } as const;
    return { kind: 'select', at, distinct: false, items: [{ expr: { kind: 'star', at } }], from };
  }
  if (OTHER_QUERIES.has(at.key)) throw notSupported(at.key.toUpperCase(), at);
  throw cursor.unexpected('a query');
}

export function parseValues(cursor: Cursor): ValuesList {
  const at = cursor.next();
  const rows = cursor.list(
    () => cursor.parenthesized(() => parseExpression(cursor)),
    () => !cursor.sees('('),
  );
  return { kind: 'values', at, rows };
}

export function listEnds(cursor: Cursor): boolean {
  return cursor.peek().kind === 'end' || AFTER_LIST.has(cursor.peek().key);
}

function parseSelect(cursor: Cursor): Select {
  const at = cursor.peek();
  let from = cursor.accept('from') ? parseFrom(cursor) : undefined;
  let items: SelectItem[] = [{ expr: { kind: 'star', at } }];
  let distinct = false;
  if (cursor.accept('select')) {
    cursor.refuse('distinct on');
    distinct = cursor.acceptOneOf('distinct', 'all') === 'distinct';
    items = cursor.list(
      () => parseSelectItem(cursor),
      () => listEnds(cursor),
    );
    cursor.refuse('into', 'SELECT INTO');
    if (from === undefined && cursor.accept('from')) from = parseFrom(cursor);
  }
  const where = cursor.accept('where') ? parseExpression(cursor) : undefined;
  const groupBy = cursor.accept('group') ? parseGroupBy(cursor) : undefined;
  const having = cursor.accept('having') ? parseExpression(cursor) : undefined;
  cursor.refuse('window');
  cursor.refuse('qualify');
  cursor.refuse('using sample');
  return { kind: 'select', at, distinct, items, from, where, groupBy, having };
}

function parseSelectItem(cursor: Cursor): SelectItem {
  if (cursor.peek(1).key === ':') {
    const alias = cursor.identifier('an alias').text;
    cursor.next();
    return { alias, expr: parseExpression(cursor) };
  }
  return { expr: parseExpression(cursor), alias: cursor.alias()?.text };
}

function parseGroupBy(cursor: Cursor): Select['groupBy'] {
  cursor.expect('by');
  if (cursor.acceptOneOf('all', '*')) return 'all';
  const element = (): Expression[] => {
    cursor.refuse('grouping sets');
    cursor.refuse('rollup (', 'ROLLUP');
    cursor.refuse('cube (', 'CUBE');
    if (cursor.accept('(', ')')) return [];
    return cursor.seesRow() ? cursor.parenthesized(() => parseExpression(cursor)) : [parseExpression(cursor)];
  };
  return cursor.list(element, () => listEnds(cursor)).flat();
}

function parseOrderBy(cursor: Cursor): OrderItem[] {
  cursor.expect('by');
  const at = cursor.peek();
  if (cursor.accept('all')) return [parseOrdering(cursor, { kind: 'star', at })];
  return cursor.list(
    () => parseOrdering(cursor, parseExpression(cursor)),
    () => listEnds(cursor),
  );
}

function parseOrdering(cursor: Cursor, expr: Expression): OrderItem {
  const direction = cursor.acceptOneOf('asc', 'desc');
  if (!cursor.accept('nulls')) return { expr, direction };
  const nulls = cursor.acceptOneOf('first', 'last');
  if (nulls === undefined) throw cursor.unexpected('FIRST or LAST');
  return { expr, direction, nulls };
}

function parseLimits(cursor: Cursor): Pick<Query, 'limit' | 'offset'> {
  let limit = parseLimit(cursor);
  if (!cursor.accept('offset')) return { limit };
  const offset = parseExpression(cursor);
  cursor.acceptOneOf('rows', 'row');
  limit ??= parseLimit(cursor);
  return { limit, offset };
}

function parseLimit(cursor: Cursor): Expression | undefined {
  const at = cursor.peek();
  if (cursor.accept('fetch')) return parseFetch(cursor);
  if (!cursor.accept('limit')) return undefined;
  if (cursor.accept('all')) return { kind: 'null', at };
  const afterSign = cursor.peek(2);
  if (cursor.peek(1).key === '%' && (afterSign.kind === 'end' || AFTER_LIST.has(afterSign.key))) {
    throw notSupported('A LIMIT in percent', at);
  }
  const count = parseExpression(cursor);
  cursor.refuse('percent', 'A LIMIT in percent');
  if (cursor.sees(',')) {
    throw errorAt('SQL_SYNTAX', 'LIMIT takes one number', cursor.peek(), 'Write LIMIT count OFFSET skipped.');
  }
  return count;
}

function parseFetch(cursor: Cursor): Expression {
  if (!cursor.acceptOneOf('first', 'next')) throw cursor.unexpected('FIRST or NEXT');
  const at = cursor.peek();
  const count: Expression =
    at.key === 'row' || at.key === 'rows' ? { kind: 'number', at, text: '1' } : parseOperand(cursor);
  if (!cursor.acceptOneOf('rows', 'row')) throw cursor.unexpected('ROWS');
  cursor.refuse('with ties');
  cursor.expect('only');
  return count;
}
