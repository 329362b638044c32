/** Writes syntax back as text the way DuckDB does, because that text names a column with no alias. */
import type { Comparison } from '../plan/index.ts';
import { MAX_DEPTH, tooDeep } from './errors.ts';
import { CONTINUATIONS, RESERVED, words } from './keywords.ts';
import { quotedText, quotedUnlessPlain } from './quoting.ts';
import type {
  Alias,
  Case,
  Expression,
  FrameSyntax,
  FunctionCall,
  IntervalOf,
  JoinedTables,
  Operator,
  OrderItem,
  Position,
  Query,
  QueryBody,
  Select,
  TableReference,
  TypeName,
  WindowSpec,
} from './syntax.ts';

/** Ordinary names to our grammar, which DuckDB's quotes as keywords. */
const QUOTED = words(`
  action comment data day days filter first group hour hours if index key label language last level location map
  minute minutes mode month months name names nullif number owner position quarter range repeat replace role
  row rows second seconds sequence source substring target text time timestamp trim type user value values
  version week weeks year years zone
`);

const COMPARISONS: Partial<Record<Comparison, string>> = {
  '<>': '!=',
  is: 'IS NOT DISTINCT FROM',
  'is not': 'IS DISTINCT FROM',
};

/** The spellings that DuckDB's grammar knows. It prints the others as they were written. */
const TYPE_KEYWORDS = new Map([
  ...[...words('integer smallint bigint boolean decimal float double varchar timestamp interval')].map(
    (name): [string, string] => [name, name.toUpperCase()],
  ),
  ['int', 'INTEGER'],
  ['numeric', 'DECIMAL'],
  ['dec', 'DECIMAL'],
  ['real', 'FLOAT'],
  ['char', 'VARCHAR'],
  ['character', 'VARCHAR'],
]);

function identifier(name: string): string {
  return quotedUnlessPlain(name, (word) => RESERVED.has(word) || CONTINUATIONS.has(word) || QUOTED.has(word));
}

function list(exprs: readonly Expression[], separator = ', '): string {
  return exprs.map(printExpression).join(separator);
}

let depth = 0;

/** The parser builds chains such as `a + b + c` in a loop, so a tree can be deeper than its limit. */
function limitingDepth<Syntax extends { readonly at: Position }>(
  print: (syntax: Syntax) => string,
): (syntax: Syntax) => string {
  return (syntax) => {
    try {
      if (++depth > MAX_DEPTH) throw tooDeep(syntax.at);
      return print(syntax);
    } finally {
      depth--;
    }
  };
}

export const printExpression = limitingDepth(expressionText);
const printBody = limitingDepth(bodyText);
const printTable = limitingDepth(tableText);

function expressionText(expr: Expression): string {
  const print = printExpression;
  switch (expr.kind) {
    case 'null':
      return 'NULL';
    case 'boolean':
      return String(expr.value);
    case 'number':
      return expr.text;
    case 'string':
      return quotedText(expr.value);
    case 'parameter':
      return `$${expr.name ?? expr.number}`;
    case 'name':
      return expr.parts.map(identifier).join('.');
    case 'star':
      return expr.table === undefined ? '*' : `${identifier(expr.table)}.*`;
    case 'columns':
      return `COLUMNS(${print(expr.selector)})`;
    case 'lambda':
      return `(lambda ${expr.parameters.map(({ text }) => text).join(', ')}: ${print(expr.body)})`;
    case 'default':
      return 'DEFAULT';
    case 'position':
      return `#${expr.number}`;
    case 'cell':
      return print(expr.expr);
    case 'array':
      return `ARRAY(${printQuery(expr.query)})`;
    case 'list':
      return `list_value(${list(expr.items)})`;
    case 'call':
      return printCall(expr);
    case 'operator':
      return printOperator(expr);
    case 'and':
    case 'or':
      return `(${list(expr.args, ` ${expr.kind.toUpperCase()} `)})`;
    case 'not':
      return `(NOT ${print(expr.operand)})`;
    case 'isNull':
      return `(${print(expr.operand)} IS ${expr.negated ? 'NOT ' : ''}NULL)`;
    case 'compare':
      return `(${print(expr.left)} ${COMPARISONS[expr.op] ?? expr.op} ${print(expr.right)})`;
    case 'between':
      return `(${print(expr.operand)} BETWEEN ${print(expr.low)} AND ${print(expr.high)})`;
    case 'case':
      return printCase(expr);
    case 'cast':
      return `${expr.orNull ? 'TRY_' : ''}CAST(${print(expr.operand)} AS ${printType(expr.type)})`;
    case 'interval':
      return printInterval(expr);
    case 'anyItem':
      return `(${print(expr.operand)} ${expr.op === '=' ? 'IN ' : `${expr.op} ANY`}(${list(expr.items)}))`;
    case 'anyRow':
      return `(${print(expr.operand)} ${COMPARISONS[expr.op] ?? expr.op} ANY(${printQuery(expr.query)}))`;
    case 'subquery':
      return `(${printQuery(expr.query)})`;
    case 'exists':
      return `EXISTS(${printQuery(expr.query)})`;
  }
}

function printCall(call: FunctionCall): string {
  const { name, args, names, distinct, orderBy = [], filter, over, notation } = call;
  if (notation === 'subscript') return `${printExpression(args[0])}[${list(args.slice(1), ':')}]`;
  if (notation === 'field') return `(${printExpression(args[0])}).${printExpression(args[1]).slice(1, -1)}`;
  let head = identifier(name);
  if (name === 'count' && args.length === 0 && over === undefined) head = 'count_star';
  if (name === 'coalesce' || name === 'ifnull') head = 'COALESCE';
  if (name === 'grouping') head = 'GROUPING';
  const label = (index: number): string =>
    names?.[index] === undefined ? '' : `${identifier(names[index])} := `;
  const inside = [
    distinct ? 'DISTINCT ' : '',
    args.map((arg, index) => label(index) + printExpression(arg)).join(', '),
    printOrderBy(orderBy),
    call.ignoreNulls ? ' IGNORE NULLS' : '',
  ];
  const tail = filter ? ` FILTER (WHERE ${printExpression(filter)})` : '';
  return `${head}(${inside.join('')})${tail}${over ? ` OVER (${printWindow(over)})` : ''}`;
}

function printWindow({ base, partitionBy, orderBy, frame }: WindowSpec): string {
  const bound = ({ side, offset }: FrameSyntax['start']): string =>
    side === 'current'
      ? 'CURRENT ROW'
      : `${offset ? printExpression(offset) : 'UNBOUNDED'} ${side.toUpperCase()}`;
  return [
    base?.text ?? '',
    partitionBy.length === 0 ? '' : ` PARTITION BY ${list(partitionBy)}`,
    printOrderBy(orderBy),
    frame ? ` ${frame.unit.toUpperCase()} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}` : '',
    frame && frame.exclude !== 'none' ? ` EXCLUDE ${frame.exclude.toUpperCase()}` : '',
  ]
    .join('')
    .trimStart();
}

function printOrderBy(items: readonly OrderItem[]): string {
  return items.length === 0 ? '' : ` ORDER BY ${items.map(printOrderItem).join(', ')}`;
}

function printOperator({ symbol, args }: Operator): string {
  if (args.length === 1) return `(${symbol}(${list(args)}))`;
  if (args.length === 2) return `(${list(args, ` ${symbol} `)})`;
  const call = `${symbol.endsWith('*') ? 'i' : ''}like_escape(${list(args)})`;
  return symbol.startsWith('!') ? `(NOT ${call})` : call;
}

function printCase({ operand, branches, otherwise }: Case): string {
  const tested = operand && printExpression(operand);
  const arms = branches.map(({ when, result }) => {
    const condition = tested ? `(${tested} = ${printExpression(when)})` : printExpression(when);
    return ` WHEN (${condition}) THEN (${printExpression(result)})`;
  });
  return `CASE ${arms.join('')} ELSE ${otherwise ? printExpression(otherwise) : 'NULL'} END`;
}

function printType({ text, modifiers, parts }: TypeName): string {
  if (text === 'LIST' && parts) return `${printType(parts[0].type)}[]`;
  if (parts)
    return `${text}(${parts.map((part) => (part.name ? `${identifier(part.name)} ` : '') + printType(part.type)).join(', ')})`;
  const name = TYPE_KEYWORDS.get(text.toLowerCase()) ?? text;
  return modifiers.length === 0 ? name : `${name}(${modifiers.join(', ')})`;
}

function printInterval({ amount, unit }: IntervalOf): string {
  const fraction = `CAST(${printExpression(amount)} AS DOUBLE)`;
  if (unit === 'seconds' || unit === 'milliseconds') return `to_${unit}(${fraction})`;
  const type = ['hours', 'minutes', 'microseconds'].includes(unit) ? 'BIGINT' : 'INTEGER';
  return `to_${unit}(CAST(trunc(${fraction}) AS ${type}))`;
}

function clause(keyword: string, expr: Expression | undefined): string {
  return expr === undefined ? '' : ` ${keyword} ${printExpression(expr)}`;
}

function printQuery({ commonTables, body, orderBy, limit, offset }: Query): string {
  const tables = commonTables.map(({ name, query }) => `${printAlias(name)} AS (${printQuery(query)})`);
  const head = tables.length === 0 ? '' : `WITH ${tables.join(', ')}`;
  return head + printBody(body) + printOrderBy(orderBy) + clause('LIMIT', limit) + clause('OFFSET', offset);
}

function printOrderItem({ expr, direction, nulls }: OrderItem): string {
  const suffix = (direction ? ` ${direction}` : '') + (nulls ? ` nulls ${nulls}` : '');
  return printExpression(expr) + suffix.toUpperCase();
}

function bodyText(body: QueryBody): string {
  switch (body.kind) {
    case 'query':
      return printQuery(body);
    case 'select':
      return printSelect(body);
    case 'describe':
    case 'summarize':
      return `${body.kind.toUpperCase()} ${printQuery(body.query)}`;
    case 'values':
      return `VALUES ${body.rows.map((row) => `(${list(row)})`).join(', ')}`;
    case 'setOperation':
      return body.operands.map((operand) => `(${printBody(operand)})`).join(` ${body.op.toUpperCase()} `);
  }
}

function printSelect({ distinct, items, from, where, groupBy, having, qualify }: Select): string {
  const columns = items.map(
    ({ expr, alias }) => printExpression(expr) + (alias ? ` AS ${identifier(alias)}` : ''),
  );
  return [
    `SELECT ${distinct ? 'DISTINCT ' : ''}${columns.join(', ')}`,
    from ? ` FROM ${printTable(from)}` : '',
    clause('WHERE', where),
    groupBy ? ` GROUP BY ${groupBy === 'all' ? 'ALL' : list(groupBy)}` : '',
    clause('HAVING', having),
    clause('QUALIFY', qualify),
  ].join('');
}

function printAlias({ text, columns }: Alias): string {
  const names = columns.map((column) => identifier(column.text)).join(', ');
  return identifier(text) + (names && `(${names})`);
}

function tableText(table: TableReference): string {
  if (table.kind === 'join') return printJoin(table);
  if ('source' in table) return `${printTable(table.source)} ${table.kind.toUpperCase()}`;
  const alias = table.alias ? ` AS ${printAlias(table.alias)}` : '';
  if (table.kind === 'table') return printExpression(table.name) + alias;
  if (table.kind === 'derived') return `(${printQuery(table.query)})${alias}`;
  const args = table.args.map(({ name, value }) => (name ? `${name.text} := ` : '') + printExpression(value));
  return `${identifier(table.name)}(${args.join(', ')})${alias}`;
}

function printJoin({ type, left, right, on, using }: JoinedTables): string {
  if (on === undefined && using === undefined) return `${printTable(left)} , ${printTable(right)}`;
  const operator = `${using === 'natural' ? 'NATURAL ' : ''}${type.toUpperCase()} JOIN`;
  const columns = typeof using === 'object' ? ` USING (${using.map(({ text }) => text).join(', ')})` : '';
  return `(${printTable(left)} ${operator} ${printTable(right)}${on ? ` ON (${printExpression(on)})` : columns})`;
}
