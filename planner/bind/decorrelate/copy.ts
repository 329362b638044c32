import {
  type ColumnId,
  type ColumnRef,
  type Expr,
  mapExpressions,
  type Plan,
  substitute,
} from '../../plan/index.ts';
import type { Site } from './building.ts';

export interface Copy {
  readonly plan: Plan;
  /** The copy's counterpart of a column of the original. */
  readonly columnFor: (original: ColumnRef) => ColumnRef;
  readonly translate: (expr: Expr) => Expr;
}

/** The same plan with new ids for the columns that it makes, since an id names one column in a query. */
export function copyPlan({ context, at }: Site, original: Plan): Copy {
  const renamed = new Map<ColumnId, ColumnRef>();
  const translate = (expr: Expr): Expr => substitute(expr, renamed);
  const columnFor = ({ id, name, type }: ColumnRef): ColumnRef => {
    context.chargeCopy(1, at);
    const column = renamed.get(id) ?? context.ids.fresh(name, type);
    renamed.set(id, column);
    return column;
  };
  const copy = (plan: Plan): Plan => {
    context.chargeCopy(NODE_COST, at);
    const node = renameColumns({ ...plan, inputs: plan.inputs.map(copy) }, columnFor);
    return mapExpressions(node, translate);
  };
  return { plan: copy(original), columnFor, translate };
}

/** What a node counts for beside its columns. */
const NODE_COST = 20;

/** Covers every place that holds a column and is not an expression. */
function renameColumns(plan: Plan, rename: (column: ColumnRef) => ColumnRef): Plan {
  const renamed = <Holder extends { readonly column: ColumnRef }>(holder: Holder): Holder => ({
    ...holder,
    column: rename(holder.column),
  });
  switch (plan.kind) {
    case 'scan':
      return { ...plan, columns: plan.columns.map(renamed) };
    case 'values':
    case 'receive':
      return { ...plan, columns: plan.columns.map(rename) };
    case 'union':
      return {
        ...plan,
        columns: plan.columns.map(rename),
        sources: plan.sources.map((source) => source.map(rename)),
      };
    case 'project':
      return { ...plan, assignments: plan.assignments.map(renamed) };
    case 'aggregate':
      return { ...plan, groups: plan.groups.map(renamed), calls: plan.calls.map(renamed) };
    case 'join':
      return { ...plan, mark: plan.mark && renamed(plan.mark) };
    case 'sort':
      return { ...plan, keys: plan.keys.map(renamed) };
    case 'window':
      return {
        ...plan,
        partition: plan.partition.map(rename),
        order: plan.order.map(renamed),
        calls: plan.calls.map(renamed),
      };
    case 'unnest':
      return { ...plan, lists: plan.lists.map(renamed) };
    case 'filter':
    case 'limit':
      return plan;
  }
}
