/** What a name can mean at some place in a query. */
import {
  type AggregateCall,
  type Assignment,
  type ColumnId,
  type ColumnRef,
  columnsIn,
  type Expr,
  isVolatile,
  type Plan,
  type Table,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { CommonTable, Expression, Name, NamedWindow, Position, Star } from '../sql/syntax.ts';
import { type Context, invalid } from './context.ts';
import type { Expansion } from './stars.ts';
import type { PendingWindow } from './windows.ts';
import type { Deferred } from './subqueries.ts';
import { didYouMean } from './suggest.ts';

export interface NamedColumn {
  readonly name: string;
  /** The name in lower case. */
  readonly key: string;
  /** Not a plain column only while a FULL JOIN … USING is being bound, and for the fields of a struct. */
  readonly expr: Expr;
  readonly unsupportedType?: string;
  /** A second key that it answers to. */
  readonly synonym?: string;
}

export interface NamedTable {
  readonly name: string;
  readonly key: string;
  readonly columns: readonly NamedColumn[];
}

/** The names that a FROM clause, or a part of one, offers. */
export interface Namespace {
  readonly tables: readonly NamedTable[];
  /** What `*` and unqualified names see. */
  readonly columns: readonly NamedColumn[];
}

export interface Source extends Namespace {
  readonly plan: Plan;
}

export const NO_NAMES: Namespace = { tables: [], columns: [] };

export interface VisibleCommonTable {
  readonly definition: CommonTable;
  /** What its own query sees. */
  readonly surroundings: Surroundings;
  uses: number;
  /** Set if it is computed beforehand, or is the recursive query within its own step. */
  table?: Table;
}

/** What a query sees outside itself. */
export interface Surroundings {
  readonly context: Context;
  readonly outer?: Scope;
  /** The nearest WITH query, which leads to the others. */
  readonly commonTable?: VisibleCommonTable;
}

export class Scope {
  readonly context: Context;
  /** The select list's aliases so far, in lower case. */
  readonly aliases = new Map<string, Expr>();
  /** Keyed by how they are written, so that a repeated call is computed once. */
  readonly aggregates = new Map<string, AggregateCall>();
  readonly aggregateColumns = new Set<ColumnId>();
  /** Keyed by the column that stands in for each. */
  readonly deferred = new Map<ColumnId, Deferred>();
  readonly windows = new Map<string, PendingWindow>();
  readonly windowColumns = new Set<ColumnId>();
  readonly unnests = new Map<string, Assignment>();
  readonly unnestedColumns = new Set<ColumnId>();
  /** Those that GROUP BY has taken, by the same keys. */
  readonly groupedUnnests = new Map<string, ColumnRef>();
  /** The arguments of each call of GROUPING, keyed by its stand-in. */
  readonly groupingCalls = new Map<ColumnId, readonly Expr[]>();
  namedWindows: readonly NamedWindow[] = [];
  /** Those of the lambdas around the expression being bound, the innermost last. */
  lambdaParameters: readonly ColumnRef[] = [];
  /** Set within a cell of a PIVOT. */
  cellFilter?: Expr;
  /** Set where `COLUMNS(…)` may stand. */
  expansion?: Expansion;
  /** Set after GROUP BY, where an alias hides a column that the groups do not read. */
  groupedColumns?: ReadonlySet<ColumnId>;
  /** Stands around the binding of each expression and each of its parts. */
  intercept?: (syntax: Expression, bind: () => Expr) => Expr;
  private input?: ReadonlySet<ColumnId>;

  constructor(
    readonly surroundings: Surroundings,
    readonly names: Namespace,
    /** The clause being bound, if it may hold no aggregate. */
    public refusesAggregates?: string,
  ) {
    this.context = surroundings.context;
  }

  get outer(): Scope | undefined {
    return this.surroundings.outer;
  }

  /** The surroundings of a subquery that stands here. */
  inside(): Surroundings {
    return { ...this.surroundings, outer: this };
  }

  inputColumns(): ReadonlySet<ColumnId> {
    const { tables, columns } = this.names;
    this.input ??= columnsIn(
      [...tables.flatMap((table) => table.columns), ...columns].map(({ expr }) => expr),
    );
    return this.input;
  }

  /** Looks in this scope alone. */
  find(name: Name): Expr | undefined {
    const { parts, at } = name;
    const key = parts[parts.length - 1].toLowerCase();
    if (parts.length > 1) {
      const tables = this.tablesNamed(parts[parts.length - 2]);
      const columns = tables.length === 1 ? tables[0].columns : tables.flatMap((table) => table.columns);
      return this.only(columns, key, name);
    }
    const parameter = this.lambdaParameters.findLast((column) => column.name.toLowerCase() === key);
    if (parameter !== undefined) return parameter;
    const column = this.only(this.names.columns, key, name);
    const alias = this.aliases.get(key);
    if (alias === undefined || alias === column) return column;
    if (column !== undefined && !this.isHiddenByGrouping(column)) return column;
    if (isVolatile(alias)) throw notSupported(`Reusing the alias "${parts[0]}" of a volatile expression`, at);
    this.context.chargeReuse(alias, at);
    return alias;
  }

  expand({ table, at }: Star): readonly NamedColumn[] {
    if (table === undefined) {
      if (this.names.tables.length + this.names.columns.length === 0)
        throw invalid('* needs a FROM clause', at);
      return this.names.columns;
    }
    const tables = this.tablesNamed(table);
    if (tables.length === 1) return tables[0].columns;
    if (tables.length > 1) throw invalid(`Table name "${table}" is ambiguous`, at, 'Give each an alias.');
    throw unknownTable(table, this.names.tables, at);
  }

  private isHiddenByGrouping(column: Expr): boolean {
    const grouped = this.groupedColumns;
    return grouped !== undefined && ![...columnsIn([column])].some((id) => grouped.has(id));
  }

  private tablesNamed(name: string): NamedTable[] {
    const key = name.toLowerCase();
    return this.names.tables.filter((table) => table.key === key);
  }

  private only(columns: readonly NamedColumn[], key: string, { parts, at }: Name): Expr | undefined {
    const matches = columnsByKey(columns).get(key) ?? [];
    if (matches.length <= 1) return matches[0] && readable(matches[0], at);
    const owners = this.names.tables.filter((table) => table.columns.some((column) => column.key === key));
    const choices = new Set(owners.map((table) => `${table.name}.${matches[0].name}`));
    const hint = choices.size > 1 ? `Write ${[...choices].join(' or ')}.` : 'Give each table an alias.';
    throw invalid(`Column "${parts.join('.')}" is ambiguous`, at, hint);
  }
}

const indexes = new WeakMap<readonly NamedColumn[], Map<string, NamedColumn[]>>();

function columnsByKey(columns: readonly NamedColumn[]): Map<string, NamedColumn[]> {
  let index = indexes.get(columns);
  if (index === undefined) {
    index = new Map();
    for (const column of columns) {
      index.set(column.key, [...(index.get(column.key) ?? []), column]);
      if (column.synonym !== undefined && column.synonym !== column.key)
        index.set(column.synonym, [...(index.get(column.synonym) ?? []), column]);
    }
    indexes.set(columns, index);
  }
  return index;
}

export function namedColumn(name: string, expr: ColumnRef): NamedColumn {
  return { name, key: name.toLowerCase(), expr };
}

export function readable({ name, expr, unsupportedType }: NamedColumn, at: Position): Expr {
  if (unsupportedType === undefined) return expr;
  throw notSupported(
    `The type ${unsupportedType} of column "${name}"`,
    at,
    'Select the other columns by name.',
  );
}

/** The innermost meaning of a name. */
export function lookUp(innermost: Scope, name: Name): Expr | undefined {
  for (let scope: Scope | undefined = innermost; scope !== undefined; scope = scope.outer) {
    const expr = scope.find(name);
    if (expr !== undefined) return expr;
  }
  return undefined;
}

export function isOwnSchema(parts: readonly string[]): boolean {
  return ['', 'main', 'memory', 'memory.main', 'temp', 'temp.main'].includes(parts.join('.').toLowerCase());
}

/** All but the last `ownParts` parts must name the only schema there is. */
export function checkSchema({ parts, at }: Name, ownParts: number): void {
  const schema = parts.slice(0, -ownParts).join('.');
  if (isOwnSchema([schema])) return;
  if (schema.toLowerCase() === 'pg_catalog') throw notSupported(schema, at);
  throw invalid(`Schema "${schema}" does not exist`, at, 'The only schema is "main".');
}

export function unknownColumn(innermost: Scope, { parts, at }: Name): Error {
  const scopes: Scope[] = [];
  for (let scope: Scope | undefined = innermost; scope !== undefined; scope = scope.outer) scopes.push(scope);
  const tables = scopes.flatMap((scope) => scope.names.tables);
  const name = parts[parts.length - 1];
  const qualifier = parts.at(-2);
  const owners = tables.filter(({ key }) => qualifier === undefined || key === qualifier.toLowerCase());
  if (qualifier !== undefined && owners.length === 0) return unknownTable(qualifier, tables, at);
  const candidates = owners.flatMap((table) => table.columns.map((column) => column.name));
  const aliases = qualifier === undefined ? scopes.flatMap((scope) => [...scope.aliases.keys()]) : [];
  const hint = didYouMean(name, [...candidates, ...aliases]) ?? listing('columns', candidates);
  return invalid(`Column "${parts.join('.')}" does not exist`, at, hint);
}

function unknownTable(name: string, tables: readonly NamedTable[], at: Position): Error {
  const names = tables.map((table) => table.name);
  const hint = didYouMean(name, names) ?? listing('tables', names);
  return invalid(`Table "${name}" is not in the FROM clause`, at, hint);
}

function listing(what: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  return `The ${what} are ${names.slice(0, 12).join(', ')}${names.length > 12 ? ', …' : '.'}`;
}
