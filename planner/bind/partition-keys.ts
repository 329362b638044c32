/**
 * The expressions of PARTITION BY. A row must land in the same partition whoever writes it and whenever, so they
 * are bound under fixed settings, and nothing in them is left to the time zone of the query that computes them.
 */
import { internalError } from '../errors.ts';
import {
  type Catalog,
  type ColumnDefinition,
  ColumnIds,
  type ColumnRef,
  columnsIn,
  type Expr,
  type Functions,
  isNested,
  type SqlType,
  someExpr,
  type TableDefinition,
  typeName,
} from '../plan/index.ts';
import { parseLoneExpression } from '../sql/statements.ts';
import type { Expression, Name, Position } from '../sql/syntax.ts';
import { callFunction } from './calls.ts';
import { Context, invalid } from './context.ts';
import { bindExpression } from './expressions.ts';
import { stringLiteral } from './literals.ts';
import { namedColumn, Scope } from './scope.ts';
import type { BindOptions } from './statement.ts';
import { isUnnest } from './unnest.ts';

const FIXED_OPTIONS: BindOptions = {
  parameters: [],
  integerDivision: false,
  defaultNullOrder: 'nulls_last',
  timeZone: 'UTC',
  now: 0n,
};

const REFUSED: Partial<Record<Expression['kind'], string>> = {
  parameter: 'a parameter',
  subquery: 'a subquery',
  exists: 'a subquery',
  array: 'a subquery',
  anyRow: 'a subquery',
  lambda: 'a lambda',
  position: 'the position of a column',
  columns: 'COLUMNS',
};

/** These may take a TIMESTAMPTZ, and these give one, without looking at the session's clocks. */
const TAKE_INSTANTS = new Set(['timezone', 'struct_extract', 'array_extract']);
const GIVE_INSTANTS = new Set([...TAKE_INSTANTS, 'to_timestamp']);

const boundKeys = new WeakMap<TableDefinition, readonly Expr[]>();

/** `partitionBy` as expressions in which a column's id is its position in the table. */
export function bindPartitionKeys(definition: TableDefinition, functions: Functions): readonly Expr[] {
  let keys = boundKeys.get(definition);
  if (keys === undefined) {
    keys = (definition.partitionBy ?? []).map(
      ({ sql }) => bindPartitionKey(definition.columns, parseLoneExpression(sql), functions).expr,
    );
    boundKeys.set(definition, keys);
  }
  return keys;
}

/** `names` are the places where the text names a column. */
export function bindPartitionKey(
  columns: readonly ColumnDefinition[],
  written: Expression,
  functions: Functions,
): { expr: Expr; names: Name[] } {
  const context = new Context(catalogOf(functions), FIXED_OPTIONS, new ColumnIds(columns.length));
  const named = columns.map(({ name, type }, id) =>
    namedColumn(name, { kind: 'column', id, name, type, args: [] } satisfies ColumnRef),
  );
  const scope = new Scope({ context }, { tables: [], columns: named }, 'PARTITION BY');
  const names: Name[] = [];
  const wallClocks = new Set<Expr>();
  scope.intercept = (syntax, bind) => {
    const refused = refusedIn(syntax);
    if (refused !== undefined) throw invalid(`PARTITION BY cannot hold ${refused}`, syntax.at);
    if (syntax.kind === 'name') names.push(syntax);
    return inUtc(context, bind(), wallClocks, syntax.at);
  };
  const expr = bindExpression(scope, written);
  checkKey(context, expr, written.at);
  return { expr, names };
}

function refusedIn(syntax: Expression): string | undefined {
  if (syntax.kind !== 'call') return REFUSED[syntax.kind];
  if (syntax.over !== undefined) return 'a window function';
  if (syntax.args.some(({ kind }) => kind === 'lambda')) return REFUSED.lambda;
  if (isUnnest(syntax)) return 'UNNEST';
  return syntax.name === 'version' ? 'version()' : undefined;
}

/** Each instant becomes what clocks show in UTC, and is noted in `wallClocks`. AT TIME ZONE gets the instant back. */
function inUtc(context: Context, bound: Expr, wallClocks: Set<Expr>, at: Position): Expr {
  if (bound.kind === 'call' && bound.fn.name === 'timezone' && wallClocks.has(bound.args[1]))
    return callFunction(context, 'timezone', [bound.args[0], bound.args[1].args[1]], at);
  if (bound.type.kind !== 'timestamp' || !bound.type.zoned) return bound;
  const wallClock = wallClockInUtc(context, bound, at);
  wallClocks.add(wallClock);
  return wallClock;
}

export function wallClockInUtc(context: Context, instant: Expr, at: Position): Expr {
  return callFunction(context, 'timezone', [stringLiteral('UTC'), instant], at);
}

function checkKey(context: Context, key: Expr, at: Position): void {
  // Only the clock gives a constant of this type: a literal is a cast.
  const readsClock = someExpr(key, ({ kind, type }) => kind === 'constant' && holdsInstant(type));
  if (readsClock || context.volatileCalls.length > 0 || context.userCalls.length > 0)
    throw invalid('PARTITION BY must give the same value for a row each time', at);
  if (someExpr(key, dependsOnZone))
    throw invalid(
      'PARTITION BY cannot depend on the time zone of the session',
      at,
      'Use TIMESTAMP, not TIMESTAMPTZ.',
    );
  if (columnsIn([key]).size === 0) throw invalid('PARTITION BY must read a column', at);
  if (isNested(key.type)) throw invalid(`PARTITION BY cannot take a value of type ${typeName(key.type)}`, at);
}

function dependsOnZone(expr: Expr): boolean {
  if (expr.kind === 'column') return false;
  const name = expr.kind === 'call' ? expr.fn.name : '';
  if (holdsInstant(expr.type) && !GIVE_INSTANTS.has(name)) return true;
  return expr.args.some(({ type }) => holdsInstant(type)) && !TAKE_INSTANTS.has(name);
}

function holdsInstant(type: SqlType): boolean {
  if (type.kind === 'list') return holdsInstant(type.element);
  if (type.kind === 'map') return holdsInstant(type.key) || holdsInstant(type.value);
  if (type.kind === 'struct') return type.fields.some((field) => holdsInstant(field.type));
  return type.kind === 'timestamp' && type.zoned;
}

function catalogOf(functions: Functions): Catalog {
  const refuse = (): never => {
    throw internalError('PARTITION BY looked at the catalog');
  };
  return {
    functions,
    relation: refuse,
    relationNames: refuse,
    file: refuse,
    tableFunction: refuse,
    tableFunctionNames: refuse,
    answer: refuse,
  };
}
