/** The things that a FROM clause reads. */
import { SqlError } from '../errors.ts';
import { type Constant, type Query, type Scan, type Table, type View } from '../plan/index.ts';
import { errorAt, notSupported } from '../sql/errors.ts';
import { words } from '../sql/keywords.ts';
import { parse } from '../sql/statements.ts';
import type {
  Alias,
  Expression,
  Name,
  Position,
  TableFunction,
  TableName,
  TableReference,
} from '../sql/syntax.ts';
import { type Context, counted, invalid, locating } from './context.ts';
import { bindConstant, parameter } from './expressions.ts';
import { bindJoin } from './joins.ts';
import { bindQuery } from './query.ts';
import {
  checkSchema,
  type NamedColumn,
  namedColumn,
  type Source,
  type Surroundings,
  type VisibleCommonTable,
} from './scope.ts';
import type { Parameter } from './statement.ts';
import { didYouMean } from './suggest.ts';

/** What expanding a view or a WITH query counts for, beside its columns. */
const EXPANSION_NODES = 100;

const SERIES = words('range generate_series');
const MISSING_TABLE_FUNCTIONS = words(`
  generate_series glob json_each parquet_metadata parquet_schema read_blob read_json read_json_auto read_ndjson
  read_text repeat sniff_csv unnest
`);

type Rows = Pick<Source, 'plan' | 'columns'>;

export function bindFrom(surroundings: Surroundings, reference: TableReference): Source {
  switch (reference.kind) {
    case 'join':
      return bindJoin(surroundings, reference);
    case 'table':
      return bindTableName(surroundings, reference);
    case 'function':
      return bindTableFunction(surroundings, reference);
    case 'derived':
      return named(rowsOf(bindQuery(surroundings, reference.query)), 'unnamed_subquery', reference.alias);
  }
}

function named({ plan, columns: original }: Rows, ownName: string, alias: Alias | undefined): Source {
  const name = alias?.text ?? ownName;
  let columns = original;
  if (alias !== undefined && alias.columns.length > 0) {
    if (alias.columns.length > original.length) {
      const problem = `has ${counted(original.length, 'column')}, but ${alias.columns.length} are named`;
      throw invalid(`Table "${name}" ${problem}`, alias.at);
    }
    const names = distinctNames(original.map((column, index) => alias.columns[index]?.text ?? column.name));
    columns = original.map((column, index) => ({
      ...column,
      name: names[index],
      key: names[index].toLowerCase(),
    }));
  }
  return { plan, columns, tables: [{ name, key: name.toLowerCase(), columns }] };
}

/** A repeated name gets a suffix: `a`, `a_1`, `a_2`. */
export function distinctNames(names: readonly string[]): string[] {
  const repeats = new Map<string, number>();
  return names.map((name) => {
    const key = name.toLowerCase();
    let unique = name;
    while (repeats.has(unique.toLowerCase())) {
      const repeat = (repeats.get(key) ?? 0) + 1;
      repeats.set(key, repeat);
      unique = `${name}_${repeat}`;
    }
    repeats.set(unique.toLowerCase(), 0);
    return unique;
  });
}

function rowsOf({ plan, outputs }: Query, newNames: readonly string[] = []): Rows {
  const names = distinctNames(outputs.map(({ name }, index) => newNames[index] ?? name));
  return { plan, columns: outputs.map(({ column }, index) => namedColumn(names[index], column)) };
}

function scanOf({ ids }: Context, table: Table): Rows {
  const scanned: Scan['columns'][number][] = [];
  const columns = table.columns.map(({ name, type, unsupportedType }, index): NamedColumn => {
    const column = ids.fresh(name, type);
    if (unsupportedType !== undefined) return { ...namedColumn(name, column), unsupportedType };
    scanned.push({ column, index });
    return namedColumn(name, column);
  });
  return { plan: { kind: 'scan', inputs: [], table, columns: scanned, filters: [] }, columns };
}

function commonTablesOf({ commonTable }: Surroundings): VisibleCommonTable[] {
  const visible: VisibleCommonTable[] = [];
  for (let next = commonTable; next !== undefined; next = next.surroundings.commonTable) visible.push(next);
  return visible;
}

function bindTableName(surroundings: Surroundings, { name, alias, at }: TableName): Source {
  const { context } = surroundings;
  const { catalog } = context;
  const path = name.parts.join('.');
  const commonTables = commonTablesOf(surroundings);
  const common = commonTables.find(
    ({ definition }) => definition.name.text.toLowerCase() === path.toLowerCase(),
  );
  if (common !== undefined) return named(expandCommonTable(common, at), path, alias);

  const ownName = name.parts[name.parts.length - 1];
  const isLocal = name.parts.slice(0, -1).every((part) => /^(main|memory)$/i.test(part));
  const relation = isLocal ? locating(at, () => catalog.relation(ownName)) : undefined;
  if (relation?.kind === 'table') return named(scanOf(context, relation.table), ownName, alias);
  if (relation?.kind === 'view')
    return named(expandView(context, ownName, relation.view, at), ownName, alias);

  const file = locating(at, () => catalog.file(path));
  if (file !== undefined)
    return named(scanOf(context, file), /([^/\\.]*)[^/\\]*$/.exec(path)?.[1] ?? path, alias);
  throw unknownRelation(
    context,
    name,
    commonTables.map(({ definition }) => definition.name.text),
  );
}

export function unknownRelation({ catalog }: Context, name: Name, others: readonly string[] = []): Error {
  checkSchema(name, 1);
  const ownName = name.parts[name.parts.length - 1];
  const hint = didYouMean(ownName, [...others, ...catalog.relationNames()]);
  return invalid(`Table "${ownName}" does not exist`, name.at, hint);
}

function expandCommonTable(common: VisibleCommonTable, at: Position): Rows {
  const { surroundings, definition } = common;
  const { context } = surroundings;
  const volatileCalls = context.volatileCalls;
  const query = bindQuery(surroundings, definition.query);
  context.chargeCopy(EXPANSION_NODES + query.outputs.length, at);
  // Each use is computed anew, and the uses would disagree.
  if (++common.uses > 1 && context.volatileCalls > volatileCalls) {
    const construct = `Reading the volatile WITH query "${definition.name.text}" twice`;
    throw notSupported(construct, at, 'Store it with CREATE TABLE … AS.');
  }
  return rowsOf(
    query,
    definition.name.columns.map(({ text }) => text),
  );
}

function expandView(context: Context, name: string, view: View, at: Position): Rows {
  const key = name.toLowerCase();
  if (context.openViews.has(key)) throw invalid(`View "${name}" refers to itself`, at);
  context.openViews.add(key);
  try {
    const [statement] = parse(view.sql);
    if (statement?.kind !== 'query') throw invalid('Its text is not a query', at);
    const query = bindQuery({ context }, statement);
    context.chargeCopy(EXPANSION_NODES + query.outputs.length, at);
    return rowsOf(query, view.columnNames);
  } catch (error) {
    if (!(error instanceof SqlError) || error.line === undefined) throw error;
    // The position is in the view's text, which the user is not looking at.
    const isAttributed = error.code === 'LIMIT_EXCEEDED' || error.message.startsWith('In view ');
    throw errorAt(
      error.code,
      isAttributed ? error.message : `In view "${name}": ${error.message}`,
      at,
      error.hint,
    );
  } finally {
    context.openViews.delete(key);
  }
}

function bindTableFunction(surroundings: Surroundings, { name, args, alias, at }: TableFunction): Source {
  const { context } = surroundings;
  const key = name.toLowerCase();
  const known = context.catalog.tableFunctionNames();
  if (MISSING_TABLE_FUNCTIONS.has(key) && !known.includes(key))
    throw notSupported(`The table function ${key}`, at);

  const positional: Parameter[] = [];
  const options = new Map<string, Parameter>();
  for (const { name: option, value } of args) {
    const argument = bindTableArgument(surroundings, value);
    if (option === undefined) positional.push(argument);
    else if (options.has(option.text.toLowerCase()))
      throw invalid(`"${option.text}" is given twice`, option.at);
    else options.set(option.text.toLowerCase(), argument);
  }
  const table = locating(at, () => context.catalog.tableFunction(key, { positional, named: options }));
  if (table === undefined)
    throw invalid(`Table function "${name}" does not exist`, at, didYouMean(name, known));

  const rows = scanOf(context, table);
  if (!SERIES.has(key) || alias === undefined || alias.columns.length > 0) return named(rows, name, alias);
  // In `range(3) r`, the only column is called `r` too.
  const columns = [{ ...rows.columns[0], name: alias.text, key: alias.text.toLowerCase(), synonym: key }];
  return named({ ...rows, columns }, name, alias);
}

function bindTableArgument(surroundings: Surroundings, value: Expression): Parameter {
  const bindItem = (item: Expression): Constant =>
    bindConstant(surroundings, item, "a table function's argument");
  if (value.kind === 'parameter') return parameter(surroundings.context, value.number, value.at);
  return value.kind === 'list' ? value.items.map(bindItem) : bindItem(value);
}
