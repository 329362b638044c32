/** Window calls. Binding one leaves a stand-in column, and `attachWindows` later computes them all. */
import {
  type Assignment,
  BIGINT,
  castTo,
  type ColumnRef,
  constant,
  DATE,
  DEFAULT_FRAME,
  DOUBLE,
  type Expr,
  exprKey,
  type Frame,
  type FrameBound,
  HUGEINT,
  isVolatile,
  mapWindowCall,
  OFFSET_FUNCTIONS,
  outputIds,
  type Plan,
  RANKING_FUNCTIONS,
  type SortKey,
  type SqlType,
  VALUE_FUNCTIONS,
  type WindowCall,
  windowCallExpressions,
  type WindowFunction,
} from '../plan/index.ts';
import { errorAt, notSupported } from '../sql/errors.ts';
import type { FrameSyntax, FunctionCall, Position, WindowSpec } from '../sql/syntax.ts';
import { aggregateNamed, bindAggregateCall } from './aggregates.ts';
import { callFunction, checkNoNames, unknownFunction } from './calls.ts';
import { type Context, checkColumnCount, invalid } from './context.ts';
import { comparisonType, convert, evaluate, isConstant } from './conversion.ts';
import { assign, extend } from './decorrelate/index.ts';
import { bindExpression } from './expressions.ts';
import { checkNoLambdaParameter } from './lambdas.ts';
import { type Direction, directionOf } from './ordering.ts';
import type { Scope } from './scope.ts';
import { attachSubqueries, readsAny } from './subqueries.ts';

export interface PendingWindow {
  readonly partition: readonly Expr[];
  readonly order: readonly (Direction & { readonly expr: Expr })[];
  readonly call: WindowCall;
  readonly at: Position;
}

type Computation = Pick<WindowCall, 'fn' | 'args' | 'distinct' | 'filter'> & { readonly returns: SqlType };

export const WINDOW_FUNCTIONS: readonly WindowFunction[] = [
  ...RANKING_FUNCTIONS,
  ...OFFSET_FUNCTIONS,
  ...VALUE_FUNCTIONS,
];
const SYNONYMS = new Map<string, WindowFunction>([
  ['rank_dense', 'dense_rank'],
  ['first', 'first_value'],
  ['last', 'last_value'],
]);
const ARGUMENT_COUNTS: Partial<Record<WindowFunction, readonly number[]>> = {
  ntile: [1],
  lag: [1, 2, 3],
  lead: [1, 2, 3],
  first_value: [1],
  last_value: [1],
  nth_value: [2],
};

export function bindWindow(scope: Scope, syntax: FunctionCall, over: WindowSpec): Expr {
  const { at } = syntax;
  if (scope.refusesAggregates !== undefined) throw misplacedWindow(scope.refusesAggregates, at);
  const spec = withBase(scope, over, []);
  checkColumnCount(spec.partitionBy.length + spec.orderBy.length, at);
  const partition = spec.partitionBy.map((expr) => bindExpression(scope, expr));
  const order = spec.orderBy.map((item) => ({
    ...directionOf(scope.context, item),
    expr: bindExpression(scope, item.expr),
  }));
  const { returns, ...computation } = bindComputation(scope, syntax);
  const frame = spec.frame === undefined ? DEFAULT_FRAME : bindFrame(scope, spec.frame, order);
  const column = scope.context.ids.fresh(syntax.name, returns);
  const call = { column, ...computation, frame, ignoreNulls: syntax.ignoreNulls === true };
  const window = { partition, order, call, at };
  const inputs = windowExpressions(window);
  checkNoLambdaParameter(scope, inputs, 'A window function', at);
  if (readsWindow(scope, inputs)) throw invalid('Window functions cannot be nested', at);
  if (readsAny(scope, inputs, scope.unnestedColumns))
    throw invalid('UNNEST cannot stand in a window function', at);

  const key = inputs.some(isVolatile) ? String(column.id) : `${layoutKey(window)} ${callKey(call)}`;
  const known = scope.windows.get(key) ?? window;
  scope.windows.set(key, known);
  scope.windowColumns.add(known.call.column.id);
  return known.call.column;
}

export function readsWindow(scope: Scope, exprs: readonly Expr[]): boolean {
  return readsAny(scope, exprs, scope.windowColumns);
}

export function misplacedWindow(clause: string, at: Position): Error {
  const hint = clause === 'WHERE' || clause === 'HAVING' ? 'Filter on a window with QUALIFY.' : undefined;
  return invalid(`A window function cannot stand in ${clause}`, at, hint);
}

function withBase(scope: Scope, spec: WindowSpec, seen: readonly string[]): WindowSpec {
  if (spec.base === undefined) return spec;
  const { text, at } = spec.base;
  const named = scope.namedWindows.filter(({ name }) => name.text.toLowerCase() === text.toLowerCase());
  if (named.length === 0 || seen.includes(text.toLowerCase()))
    throw invalid(`Window "${text}" does not exist`, at);
  if (named.length > 1) throw invalid(`WINDOW names "${text}" twice`, at);
  scope.context.descend(1, at);
  const base = withBase(scope, named[0].spec, [...seen, text.toLowerCase()]);
  scope.context.ascend(1);
  const clashes = (part: 'partitionBy' | 'orderBy'): boolean =>
    spec[part].length > 0 && base[part].length > 0;
  if (clashes('partitionBy') || clashes('orderBy') || (spec.frame && base.frame)) {
    throw invalid(`A window cannot override a clause that "${text}" has`, at);
  }
  return {
    partitionBy: [...base.partitionBy, ...spec.partitionBy],
    orderBy: [...base.orderBy, ...spec.orderBy],
    frame: spec.frame ?? base.frame,
  };
}

function bindComputation(scope: Scope, syntax: FunctionCall): Computation {
  const { context } = scope;
  const { at } = syntax;
  // With an order of its own, the first value of a frame is an aggregate of it.
  const isReordered = syntax.orderBy !== undefined && /^(first|last)_value$/.test(syntax.name);
  const name = isReordered ? syntax.name.replace('_value', '') : syntax.name;
  const needsAggregate = syntax.distinct || syntax.filter || syntax.orderBy;
  const fn =
    WINDOW_FUNCTIONS.find((known) => known === name) ?? (needsAggregate ? undefined : SYNONYMS.get(name));
  if (fn === undefined) {
    const aggregate = aggregateNamed(context, name);
    if (aggregate !== undefined) return bindAggregateCall(scope, aggregate, syntax);
    if (context.functions.scalar(name) === undefined) throw unknownFunction(context, name, at);
    throw invalid(`OVER needs an aggregate or a window function, and ${name} is neither`, at);
  }
  if (syntax.orderBy) throw notSupported(`ORDER BY among the arguments of ${name}`, at);
  if (needsAggregate) throw invalid(`${name} takes neither DISTINCT nor FILTER`, at);
  checkNoNames(syntax);
  const counts = ARGUMENT_COUNTS[fn] ?? [0];
  if (!counts.includes(syntax.args.length))
    throw invalid(`${name} takes ${counts.join(' or ')} arguments`, at);

  const [value, count, fallback] = syntax.args.map((arg): Expr | undefined => bindExpression(scope, arg));
  const asCount = (expr: Expr = constant(1n, BIGINT)): Expr => convert(context, expr, BIGINT, at);
  const plain = { fn, distinct: false };
  if (value === undefined)
    return { ...plain, args: [], returns: fn === 'percent_rank' || fn === 'cume_dist' ? DOUBLE : BIGINT };
  if (fn === 'ntile') return { ...plain, args: [asCount(value)], returns: BIGINT };
  const { type } = value;
  const args = [castTo(value, type)];
  if (fn !== 'first_value' && fn !== 'last_value') args.push(asCount(count));
  if (fn === 'lag' || fn === 'lead') args.push(convert(context, fallback ?? constant(null, type), type, at));
  return { ...plain, args, returns: type };
}

function bindFrame(scope: Scope, frame: FrameSyntax, order: PendingWindow['order']): Frame {
  const { context } = scope;
  const { unit, exclude, at } = frame;
  const bindBound = ({ side, offset: written }: FrameSyntax['start']): FrameBound => {
    if (side === 'current') return { kind: 'current' };
    if (written === undefined) return { kind: 'unbounded' };
    const offset = bindExpression(scope, written);
    if (unit !== 'range') return { kind: side, offset: convert(context, offset, BIGINT, at) };
    if (order.length !== 1) throw invalid('RANGE with an offset needs exactly one ORDER BY key', at);
    return {
      kind: side,
      ...rangeBound(
        scope,
        order[0].expr,
        (side === 'preceding') === order[0].descending ? '+' : '-',
        offset,
        at,
      ),
    };
  };
  return { unit, exclude, start: bindBound(frame.start), end: bindBound(frame.end) };
}

function rangeBound(
  { context }: Scope,
  sorted: Expr,
  sign: string,
  offset: Expr,
  at: Position,
): { key: Expr; offset: Expr } {
  if (isConstant(offset)) {
    const [{ value }] = evaluate(context, [offset], at);
    if ((typeof value === 'bigint' || typeof value === 'number') && value < 0) {
      throw errorAt('DATA_ERROR', 'The offset of a frame cannot be negative', at);
    }
  }
  const { type } = sorted;
  const key = withRoom(context, sorted, at);
  const isTemporal = ['date', 'timestamp', 'time', 'interval'].includes(type.kind);
  const step =
    isTemporal && offset.type.kind === 'varchar'
      ? convert(context, offset, { kind: 'interval' }, at)
      : offset;
  const bound = callFunction(context, sign, [key, step], at);
  const common = comparisonType('<', [key, bound], at);
  return { key: convert(context, key, common, at), offset: convert(context, bound, common, at) };
}

/** A bound may lie outside the key's own type, and a time of day must not go round midnight. */
function withRoom(context: Context, key: Expr, at: Position): Expr {
  const { type } = key;
  if (type.kind === 'time') return callFunction(context, '+', [constant(0n, DATE), key], at);
  return type.kind === 'integer' ? castTo(key, type.bits < 64 ? BIGINT : HUGEINT) : key;
}

function windowExpressions({ partition, order, call }: PendingWindow): Expr[] {
  return [...partition, ...order.map(({ expr }) => expr), ...windowCallExpressions(call)];
}

export function mapWindow(window: PendingWindow, change: (expr: Expr) => Expr): PendingWindow {
  return {
    ...window,
    partition: window.partition.map((expr) => change(expr)),
    order: window.order.map((key) => ({ ...key, expr: change(key.expr) })),
    call: mapWindowCall(window.call, change),
  };
}

function layoutKey({ partition, order }: PendingWindow): string {
  const keys = order.map(({ expr, descending, nullsFirst }) => [exprKey(expr), descending, nullsFirst]);
  return JSON.stringify([partition.map(exprKey).toSorted(), keys]);
}

function callKey(call: WindowCall): string {
  const { fn, frame, distinct, ignoreNulls, args } = call;
  const traits = [
    frame.unit,
    frame.start.kind,
    frame.end.kind,
    frame.exclude,
    distinct,
    ignoreNulls,
    args.length,
  ];
  return [typeof fn === 'string' ? fn : fn.name, ...traits, ...windowCallExpressions(call).map(exprKey)].join(
    ' ',
  );
}

/** One node for each way of partitioning and ordering. Those that keep the rows' order come first. */
export function attachWindows(scope: Scope, input: Plan, pending: readonly PendingWindow[]): Plan {
  if (pending.length === 0) return input;
  const exprs = pending.flatMap(windowExpressions);
  const attached = attachSubqueries(scope, input, exprs);
  const replacements = new Map(exprs.map((expr, index) => [expr, attached.exprs[index]]));
  const layouts = new Map<string, PendingWindow[]>();
  for (const written of pending) {
    const window = mapWindow(written, (expr) => replacements.get(expr) ?? expr);
    layouts.set(layoutKey(window), [...(layouts.get(layoutKey(window)) ?? []), window]);
  }
  const isUnordered = ([{ partition, order }]: PendingWindow[]): number =>
    Number(partition.length + order.length === 0);
  const nodes = [...layouts.values()].toSorted((a, b) => isUnordered(b) - isUnordered(a));
  return nodes.reduce((plan, windows) => windowNode(scope, plan, windows), attached.plan);
}

function windowNode(scope: Scope, input: Plan, windows: readonly PendingWindow[]): Plan {
  const own = outputIds(input);
  const computed: Assignment[] = [];
  const columnOf = (expr: Expr): ColumnRef => {
    if (expr.kind === 'column' && own.has(expr.id)) return expr;
    computed.push(assign(scope.context.ids, expr));
    return computed[computed.length - 1].column;
  };
  const [first] = windows;
  const partition = first.partition.filter((expr) => !isConstant(expr)).map(columnOf);
  const order = first.order.map(
    ({ expr, ...direction }): SortKey => ({ ...direction, column: columnOf(expr) }),
  );
  const plan: Plan = {
    kind: 'window',
    inputs: [extend(input, computed)],
    partition,
    order,
    calls: windows.map(({ call }) => call),
  };
  scope.context.checkHeight(plan, first.at);
  return plan;
}
