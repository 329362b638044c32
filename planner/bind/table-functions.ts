/** Calls in FROM. The catalog has most of them. A series that it cannot make is a list, unnested. */
import {
  BIGINT,
  type Constant,
  constant,
  type Expr,
  listOf,
  NULL,
  type Plan,
  typeName,
  VARCHAR,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import { words } from '../sql/keywords.ts';
import type { Expression, TableFunction } from '../sql/syntax.ts';
import { callFunction } from './calls.ts';
import { invalid, locating } from './context.ts';
import { freeColumns, numbered, ONE_ROW } from './decorrelate/index.ts';
import { bindConstant, bindExpression, parameter } from './expressions.ts';
import { distinctNames, named, type Rows, scanOf } from './from.ts';
import { namedColumn, NO_NAMES, Scope, type Source, type Surroundings } from './scope.ts';
import type { Parameter } from './statement.ts';
import { attachSubqueries } from './subqueries.ts';
import { didYouMean } from './suggest.ts';

const SERIES = words('range generate_series');
const MISSING_TABLE_FUNCTIONS = words(`
  duckdb_columns duckdb_functions duckdb_settings duckdb_tables duckdb_views pragma_table_info query query_table
  glob json_each json_tree parquet_metadata parquet_schema read_blob read_text repeat
`);

export function bindTableFunction(surroundings: Surroundings, call: TableFunction): Source {
  const { name, alias } = call;
  const key = name.toLowerCase();
  const hasOneColumn = key === 'unnest' || SERIES.has(key);
  const rows =
    (hasOneColumn ? unnested(surroundings, key, call) : undefined) ?? fromCatalog(surroundings, key, call);
  const [first, ...others] = rows.columns;
  if (
    !hasOneColumn ||
    alias === undefined ||
    alias.columns.length > 0 ||
    others.length > (call.withOrdinality ? 1 : 0)
  )
    return named(rows, name, alias);
  // In `range(3) r`, the only column is called `r` too.
  const columns = [{ ...first, name: alias.text, key: alias.text.toLowerCase(), synonym: key }, ...others];
  return named({ ...rows, columns }, name, alias);
}

/** Undefined for a series of integers that is the same for every outer row. */
function unnested(
  surroundings: Surroundings,
  key: string,
  { args, withOrdinality, at }: TableFunction,
): Rows | undefined {
  const { context } = surroundings;
  const scope = new Scope(surroundings, NO_NAMES, "a table function's argument");
  const { plan: input, exprs } = attachSubqueries(
    scope,
    ONE_ROW,
    args.map(({ value }) => bindExpression(scope, value)),
  );
  const isCorrelated = freeColumns({ kind: 'filter', inputs: [input], predicates: exprs }).size > 0;
  if (key !== 'unnest' && !isCorrelated && !exprs.some(({ type }) => type.kind === 'interval'))
    return undefined;

  if (args.some(({ name }) => name !== undefined))
    throw invalid(`${key} takes no named argument in FROM`, at);
  if (exprs.length === 0) throw invalid(`${key} takes at least one argument`, at);
  const lists = (key === 'unnest' ? exprs : [callFunction(context, key, exprs, at)]).map((given) => {
    const expr = given.type.kind === 'null' ? constant(null, listOf(NULL)) : given;
    if (expr.type.kind !== 'list') throw invalid(`unnest takes lists, not ${typeName(expr.type)}`, at);
    return { column: context.ids.fresh(key, expr.type.element), expr };
  });
  if (withOrdinality) {
    const lengths = lists.map(({ expr }) => callFunction(context, 'len', [expr], at));
    const bounds: Expr[] = [constant(1n, BIGINT), callFunction(context, 'greatest', lengths, at)];
    lists.push({
      column: context.ids.fresh('ordinality', BIGINT),
      expr: callFunction(context, 'generate_series', bounds, at),
    });
  }
  const plan: Plan = { kind: 'unnest', inputs: [input], lists };
  const names = distinctNames(lists.map(({ column }) => column.name));
  return { plan, columns: lists.map(({ column }, index) => namedColumn(names[index], column)) };
}

function fromCatalog(
  surroundings: Surroundings,
  key: string,
  { name, args, withOrdinality, at }: TableFunction,
): Rows {
  const { context } = surroundings;
  const known = context.catalog.tableFunctionNames();
  if (MISSING_TABLE_FUNCTIONS.has(key) && !known.includes(key))
    throw notSupported(`The table function ${key}`, at);

  const positional: Parameter[] = [];
  const options = new Map<string, Parameter>();
  for (const { name: option, value } of args) {
    // Doris writes tasks("type"="mv"), where double quotes make a string.
    const isWord = key === 'tasks' && value.kind === 'name';
    const argument = isWord
      ? constant(value.parts.join('.'), VARCHAR)
      : bindTableArgument(surroundings, value);
    if (option === undefined) positional.push(argument);
    else if (options.has(option.text.toLowerCase()))
      throw invalid(`"${option.text}" is given twice`, option.at);
    else options.set(option.text.toLowerCase(), argument);
  }
  const table = locating(at, () => context.catalog.tableFunction(key, { positional, named: options }));
  if (table === undefined)
    throw invalid(`Table function "${name}" does not exist`, at, didYouMean(name, [...known, 'unnest']));
  const rows = scanOf(context, table);
  if (!withOrdinality) return rows;
  const { plan, column } = numbered(context.ids, rows.plan, [], []);
  return { plan, columns: [...rows.columns, namedColumn('ordinality', column)] };
}

export function bindTableArgument(surroundings: Surroundings, value: Expression): Parameter {
  const bindItem = (item: Expression): Constant =>
    bindConstant(surroundings, item, "a table function's argument");
  if (value.kind === 'parameter') return parameter(surroundings.context, value.number, value.at);
  return value.kind === 'list' ? value.items.map(bindItem) : bindItem(value);
}
