/**
 * An ASOF join takes two sorts, whatever the data. Both sides are stacked and ordered by time within each key.
 * Each right row then starts a run, and every left row takes its columns from the first row of its run.
 */
import {
  BIGINT,
  type ColumnId,
  type Compare,
  columnsIn,
  compare,
  constant,
  DEFAULT_FRAME,
  type Expr,
  FALSE,
  type Frame,
  filter,
  isNull,
  MIRRORED,
  or,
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
  when,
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
  const comparisons = conditions.map((condition) => leftFirst(site, condition, left, right));
  const keys = comparisons.filter(({ op }) => op === '=' || op === 'is');
  const [time, ...others] = comparisons.filter((comparison) => !keys.includes(comparison));
  if (time === undefined || others.length > 0)
    throw invalid('An ASOF JOIN needs exactly one of <, <=, > and >=', site.at);

  const stacked = stack(site, left, right, [time, ...keys]);
  const [isRight, isOrphan, moment, ...rest] = stacked.columns;
  const [partition, values] = [[isOrphan, ...rest.slice(0, keys.length)], rest.slice(keys.length)];
  const count = (frame: Frame, only?: Expr): WindowCall => ({
    ...aggregateCall(site, 'count', []),
    filter: only,
    frame,
    ignoreNulls: false,
  });
  const run = count(RUNNING, isRight);
  const order = [
    { column: moment, descending: time.op.startsWith('<'), nullsFirst: true },
    { column: isRight, descending: time.op.endsWith('='), nullsFirst: true },
  ];
  const runs: Plan = { kind: 'window', inputs: [stacked.plan], partition, order, calls: [run] };

  const leftWidth = outputsOf(left).length;
  const firsts = values
    .slice(leftWidth)
    .map((value) => windowCall(ids, 'first_value', value.type, [value], RUNNING));
  const runLength = count({ ...RUNNING, end: { kind: 'unbounded' } });
  const rightFirst = [{ column: isRight, descending: true, nullsFirst: true }];
  const filled: Plan = {
    kind: 'window',
    inputs: [runs],
    partition: [...partition, run.column],
    order: rightFirst,
    calls: [...firsts, runLength],
  };

  const keepsLeft =
    type === 'left' || type === 'full'
      ? TRUE
      : compare(type === 'anti' ? '=' : '>', run.column, constant(0n, BIGINT));
  const keepsRight =
    type === 'right' || type === 'full' ? compare('=', runLength.column, constant(1n, BIGINT)) : FALSE;
  const results = [...values.slice(0, leftWidth), ...assigned(firsts)];
  return {
    plan: filter(filled, [when(isRight, keepsRight, keepsLeft)]),
    renamed: new Map(
      [left, right].flatMap(outputsOf).map(({ id, name }, index) => [id, { ...results[index], name }]),
    ),
  };
}

/**
 * The columns are: whether the row is from the right; whether it is one from there that a NULL keeps from any
 * match; its side of each comparison; and the columns of both sides.
 */
function stack(
  { context: { ids } }: Site,
  left: Plan,
  right: Plan,
  comparisons: readonly Compare[],
): Relation {
  const nulls = (side: Plan): Expr[] => outputsOf(side).map((column) => constant(null, column.type));
  const isOrphan = or(comparisons.flatMap(({ op, args }) => (op === 'is' ? [] : isNull(args[1]))));
  const rows = (input: Plan, exprs: readonly Expr[]): Relation => {
    const assignments = exprs.map((expr) => assign(ids, expr));
    return { plan: project(input, assignments), columns: assigned(assignments) };
  };
  return unionAll(ids, [
    rows(left, [
      FALSE,
      FALSE,
      ...comparisons.map(({ args }) => args[0]),
      ...outputsOf(left),
      ...nulls(right),
    ]),
    rows(right, [
      TRUE,
      isOrphan,
      ...comparisons.map(({ args }) => args[1]),
      ...nulls(left),
      ...outputsOf(right),
    ]),
  ]);
}

function leftFirst({ at }: Site, condition: Expr, left: Plan, right: Plan): Compare {
  // Columns of an outer query count for either side.
  const avoids = (expr: Expr, side: Plan): boolean => {
    const own = outputIds(side);
    return ![...columnsIn([expr])].some((id) => own.has(id));
  };
  // A test of one side alone is a key, which the other side always passes.
  if (avoids(condition, right)) return compare('=', condition, TRUE);
  if (avoids(condition, left)) return compare('=', TRUE, condition);
  if (condition.kind === 'compare' && condition.op !== '<>' && condition.op !== 'is not') {
    const [a, b] = condition.args;
    if (avoids(a, right) && avoids(b, left)) return condition;
    if (avoids(a, left) && avoids(b, right)) return compare(MIRRORED[condition.op], b, a);
  }
  throw notSupported(
    'A condition of an ASOF JOIN that reads both sides, other than by =, <, <=, > or >=,',
    at,
  );
}
