/**
 * An ASOF join takes one sort, whatever the data. Both sides are stacked and ordered by time within each key.
 * Each right row then starts a run, and every left row takes its columns from the first row of its run.
 */
import {
  BIGINT,
  type ColumnId,
  type ColumnRef,
  type Compare,
  columnsIn,
  compare,
  constant,
  DEFAULT_FRAME,
  type Expr,
  FALSE,
  filter,
  isNull,
  MIRRORED,
  not,
  outputIds,
  outputsOf,
  type Plan,
  project,
  TRUE,
  type WindowCall,
} from '../plan/index.ts';
import { notSupported } from '../sql/errors.ts';
import type { JoinKind } from '../sql/syntax.ts';
import { invalid } from './context.ts';
import {
  aggregateCall,
  assign,
  assigned,
  type Relation,
  type Site,
  unionAll,
  windowCall,
} from './decorrelate/index.ts';

const RUNNING = { ...DEFAULT_FRAME, unit: 'rows' } as const;

/** `renamed` leads from the columns of both sides to the result's. */
export function joinAsOf(
  site: Site,
  type: JoinKind,
  left: Plan,
  right: Plan,
  conditions: readonly Expr[],
): { plan: Plan; renamed: Map<ColumnId, Expr> } {
  const { ids } = site.context;
  if (type === 'right' || type === 'full') throw notSupported(`ASOF ${type.toUpperCase()} JOIN`, site.at);
  const comparisons = conditions.map((condition) => leftFirst(site, condition, left, right));
  const keys = comparisons.filter(({ op }) => op === '=' || op === 'is');
  const [time, ...others] = comparisons.filter((comparison) => !keys.includes(comparison));
  if (time === undefined || others.length > 0)
    throw invalid('An ASOF JOIN needs exactly one of <, <=, > and >=', site.at);

  const [leftColumns, rightColumns] = [outputsOf(left), outputsOf(right)];
  const nulls = (columns: readonly ColumnRef[]): Expr[] =>
    columns.map((column) => constant(null, column.type));
  const side = (input: Plan, index: 0 | 1, values: readonly Expr[]): Relation => {
    const assignments = [
      index === 1 ? TRUE : FALSE,
      ...[time, ...keys].map(({ args }) => args[index]),
      ...values,
    ].map((expr) => assign(ids, expr));
    return { plan: project(input, assignments), columns: assigned(assignments) };
  };
  const matchable = [time, ...keys].flatMap(({ op, args }) => (op === 'is' ? [] : not(isNull(args[1]))));
  const stacked = unionAll(ids, [
    side(left, 0, [...leftColumns, ...nulls(rightColumns)]),
    side(filter(right, matchable), 1, [...nulls(leftColumns), ...rightColumns]),
  ]);
  const [isRight, moment, ...rest] = stacked.columns;
  const [partition, values] = [rest.slice(0, keys.length), rest.slice(keys.length)];

  const run: WindowCall = {
    ...aggregateCall(site, 'count', []),
    filter: isRight,
    frame: RUNNING,
    ignoreNulls: false,
  };
  const order = [
    { column: moment, descending: time.op.startsWith('<'), nullsFirst: true },
    { column: isRight, descending: time.op.endsWith('='), nullsFirst: true },
  ];
  const runs: Plan = { kind: 'window', inputs: [stacked.plan], partition, order, calls: [run] };
  const firsts = values
    .slice(leftColumns.length)
    .map((value) => windowCall(ids, 'first_value', value.type, [value], RUNNING));
  const rightFirst = [{ column: isRight, descending: true, nullsFirst: true }];
  const filled: Plan = {
    kind: 'window',
    inputs: [runs],
    partition: [...partition, run.column],
    order: rightFirst,
    calls: firsts,
  };

  const hasMatch = compare(type === 'anti' ? '=' : '>', run.column, constant(0n, BIGINT));
  const results = [...values.slice(0, leftColumns.length), ...assigned(firsts)];
  return {
    plan: filter(filled, type === 'left' ? [not(isRight)] : [not(isRight), hasMatch]),
    renamed: new Map(
      [...leftColumns, ...rightColumns].map(({ id, name }, index) => [id, { ...results[index], name }]),
    ),
  };
}

function leftFirst({ at }: Site, condition: Expr, left: Plan, right: Plan): Compare {
  const readsOnly = (expr: Expr, side: Plan): boolean => {
    const own = outputIds(side);
    return [...columnsIn([expr])].every((id) => own.has(id));
  };
  if (condition.kind === 'compare' && condition.op !== '<>' && condition.op !== 'is not') {
    const [a, b] = condition.args;
    if (readsOnly(a, left) && readsOnly(b, right)) return condition;
    if (readsOnly(a, right) && readsOnly(b, left)) return compare(MIRRORED[condition.op], b, a);
  }
  throw notSupported('A condition of an ASOF JOIN that does not compare one side with the other', at);
}
