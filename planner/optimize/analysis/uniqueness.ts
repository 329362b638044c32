/** What is certain about how many rows there are. Tables promise no keys, so it all starts at aggregates. */
import {
  type ColumnId,
  type Expr,
  type Join,
  type Plan,
  splitConditions,
  underlyingColumn,
} from '../../plan/index.ts';

export function hasExactlyOneRow(plan: Plan): boolean {
  const keepsCount =
    plan.kind === 'project' || plan.kind === 'window' || (plan.kind === 'join' && plan.type === 'single');
  if (keepsCount) return hasExactlyOneRow(plan.inputs[0]);
  if (plan.kind === 'values') return plan.rows.length === 1;
  return plan.kind === 'aggregate' && plan.groups.length === 0;
}

/** Whether no left row can match two right rows. */
export function matchesAtMostOnce(join: Join): boolean {
  const keys = splitConditions(join).keys.map(({ right }) => right);
  return isUnique(join.inputs[1], plainColumns(keys));
}

function plainColumns(exprs: readonly Expr[]): Set<ColumnId> {
  return new Set(exprs.flatMap((expr) => underlyingColumn(expr)?.id ?? []));
}

/** Whether no two rows agree on all these columns, NULL agreeing with NULL. */
function isUnique(plan: Plan, columns: ReadonlySet<ColumnId>): boolean {
  switch (plan.kind) {
    case 'values':
      return plan.rows.length <= 1;
    case 'aggregate':
      return plan.groups.every(({ column }) => columns.has(column.id));
    case 'project': {
      const sources = plan.assignments.filter(({ column }) => columns.has(column.id)).map(({ expr }) => expr);
      return isUnique(plan.inputs[0], plainColumns(sources));
    }
    case 'limit':
      return plan.count <= 1 || isUnique(plan.inputs[0], columns);
    case 'filter':
    case 'sort':
    case 'window':
      return isUnique(plan.inputs[0], columns);
    case 'join':
      return repeatsNoLeftRow(plan) && isUnique(plan.inputs[0], columns);
    case 'scan':
    case 'unnest':
    case 'union':
    case 'receive':
      return false;
  }
}

function repeatsNoLeftRow(join: Join): boolean {
  if (join.type === 'inner' || join.type === 'left') return matchesAtMostOnce(join);
  return ['semi', 'anti', 'mark', 'single'].includes(join.type);
}
