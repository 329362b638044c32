/** Decorrelation computes some plans twice, which is sound only if both runs yield the same rows. */
import {
  type ColumnId,
  type ColumnRef,
  columnsIn,
  type Expr,
  expressionsOf,
  isVolatile,
  outputIds,
  outputsOf,
  type Plan,
  passThrough,
  project,
  rewritePlan,
  type Sort,
  visitPlan,
} from '../../plan/index.ts';
import { notSupported } from '../../sql/errors.ts';
import type { Site } from './building.ts';

/** Refuses a plan whose copy may yield other values for `columns` than the plan itself does. */
export function checkRepeatable({ at }: Site, source: Plan, columns: readonly ColumnRef[]): void {
  const cause = causeOfVariation(source, columns);
  if (cause === undefined) return;
  throw notSupported(
    `This correlated subquery over ${cause}`,
    at,
    'Store those rows with CREATE TABLE … AS first.',
  );
}

/** Why two runs of a plan may differ in `columns`, or undefined if they cannot. */
export function causeOfVariation(source: Plan, columns: readonly ColumnRef[]): string | undefined {
  let cause: string | undefined;
  const origins = columnsIn(columns);
  visitPlan(source, (plan) => {
    if (expressionsOf(plan).some(isVolatile)) cause ??= 'the result of a volatile function';
    // Rows that tie may come in any order.
    if (plan.kind === 'window') cause ??= 'the result of a window function';
    for (const { column, fn, args } of plan.kind === 'aggregate' ? plan.calls : []) {
      // The last digits of a floating-point sum depend on the order in which threads add.
      const isRounded = column.type.kind === 'float' && args.some(({ type }) => type.kind === 'float');
      if (isRounded && !fn.ignoresDuplicates && origins.has(column.id)) {
        cause ??= `a floating-point ${fn.name}`;
      }
      if (fn.ordered !== undefined || /^(approx|reservoir|arg|m(in|ax)_by)/.test(fn.name))
        cause ??= `the result of ${fn.name}`;
    }
    columnsIn(definitionsOf(plan, origins), origins);
  });
  return cause;
}

/** The expressions from which a node computes the given columns. */
function definitionsOf(plan: Plan, columns: ReadonlySet<ColumnId>): Expr[] {
  const isWanted = ({ column }: { column: ColumnRef }): boolean => columns.has(column.id);
  switch (plan.kind) {
    case 'project':
      return plan.assignments.filter(isWanted).map(({ expr }) => expr);
    case 'aggregate':
      return [
        ...plan.groups.filter(isWanted).map(({ expr }) => expr),
        ...plan.calls.filter(isWanted).flatMap(({ args }) => args),
      ];
    case 'unnest':
      return plan.lists.filter(isWanted).map(({ expr }) => expr);
    case 'union':
      return plan.sources.flatMap((sources) =>
        sources.filter((_, index) => columns.has(plan.columns[index].id)),
      );
    default:
      return [];
  }
}

/** Breaks the ties under every LIMIT, so that the plan and its copies choose the same rows. */
export function withStableLimits(root: Plan): Plan {
  return rewritePlan(root, (plan) => {
    if (plan.kind !== 'limit' || hasFixedOrder(plan.inputs[0])) return plan;
    const sort = asSort(plan.inputs[0]) ?? { kind: 'sort', inputs: plan.inputs, keys: [] };
    const sorted = columnsIn(sort.keys.map(({ column }) => column));
    const others = outputsOf(sort).filter(({ id }) => !sorted.has(id));
    if (others.length === 0) return plan;
    const tieBreakers = others.map((column) => ({ column, descending: false, nullsFirst: false }));
    return { ...plan, inputs: [{ ...sort, keys: [...sort.keys, ...tieBreakers] }] };
  });
}

function hasFixedOrder(plan: Plan): boolean {
  if (plan.kind === 'sort') return plan.keys.length === outputsOf(plan).length;
  return !['join', 'aggregate', 'window'].includes(plan.kind) && plan.inputs.every(hasFixedOrder);
}

/** The same rows, perhaps with more columns, with the sort that orders them on top. Undefined if none does. */
export function asSort(plan: Plan): Sort | undefined {
  if (plan.kind === 'sort') return plan;
  if (plan.kind !== 'filter' && plan.kind !== 'project' && plan.kind !== 'limit') return undefined;
  const sort = asSort(plan.inputs[0]);
  if (sort === undefined) return undefined;
  if (plan.kind === 'limit') return { ...sort, inputs: [{ ...plan, inputs: [sort] }] };
  if (plan.kind === 'filter') return { ...sort, inputs: [{ ...plan, inputs: sort.inputs }] };
  const present = outputIds(plan);
  const keys = sort.keys.map(({ column }) => column).filter(({ id }) => !present.has(id));
  return { ...sort, inputs: [project(sort.inputs[0], [...plan.assignments, ...keys.map(passThrough)])] };
}
