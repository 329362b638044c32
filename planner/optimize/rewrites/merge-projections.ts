/**
 * Removes projections that only rename, so that the joins on either side of one can be ordered together,
 * and merges stacked ones where no work is repeated.
 */
import {
  type Assignment,
  type ColumnId,
  type ColumnRef,
  type Expr,
  isVolatile,
  mapExpressions,
  type Plan,
  type Project,
  project,
  type Query,
  rewritePlan,
  substitute,
} from '../../plan/index.ts';

type Renames = Map<ColumnId, ColumnRef>;

/** Each projection of a stack may be as deep as the binder allows, and their sum would overflow the call stack. */
const DEEPEST_MERGED = 100;

export function mergeProjections(query: Query): Query {
  const renames: Renames = new Map();
  const plan = rewritePlan(query.plan, (written) => {
    const node = renames.size === 0 ? written : renamed(written, renames);
    if (node.kind !== 'project') return node;
    if (!node.assignments.every(({ expr }) => expr.kind === 'column')) return merged(node);
    for (const { column, expr } of node.assignments) {
      if (expr.kind === 'column' && expr.id !== column.id) renames.set(column.id, expr);
    }
    return node.inputs[0];
  });
  const outputs = query.outputs.map(({ name, column }) => ({
    name,
    column: renames.get(column.id) ?? column,
  }));
  return { plan, outputs };
}

function renamed(plan: Plan, renames: Renames): Plan {
  if (plan.inputs.length === 0) return plan;
  const rename = (column: ColumnRef): ColumnRef => renames.get(column.id) ?? column;
  // A column that passes through takes its new name along, and two may turn out to be one.
  const reassign = (assignments: readonly Assignment[]): Assignment[] => {
    const byId = new Map<ColumnId, Assignment>();
    for (const { column, expr } of assignments) byId.set(rename(column).id, { column: rename(column), expr });
    return [...byId.values()];
  };
  const node = mapExpressions(plan, (expr) => substitute(expr, renames));
  switch (node.kind) {
    case 'project':
      return { ...node, assignments: reassign(node.assignments) };
    case 'aggregate':
      return { ...node, groups: reassign(node.groups) };
    case 'sort':
      return { ...node, keys: node.keys.map((key) => ({ ...key, column: rename(key.column) })) };
    case 'window': {
      const order = node.order.map((key) => ({ ...key, column: rename(key.column) }));
      return { ...node, partition: node.partition.map(rename), order };
    }
    case 'union':
      return { ...node, sources: node.sources.map((columns) => columns.map(rename)) };
    default:
      return node;
  }
}

function merged(upper: Project): Plan {
  const [lower] = upper.inputs;
  if (lower.kind !== 'project') return upper;
  const uses = new Map<ColumnId, number>();
  const count = (expr: Expr): void => {
    if (expr.kind === 'column') uses.set(expr.id, (uses.get(expr.id) ?? 0) + 1);
    for (const arg of expr.args) count(arg);
  };
  for (const { expr } of upper.assignments) count(expr);
  const inlines = ({ column, expr }: Assignment): boolean =>
    (expr.args.length === 0 && !isVolatile(expr)) || (uses.get(column.id) ?? 0) <= 1;
  if (!lower.assignments.every(inlines)) return upper;
  const values = new Map(lower.assignments.map(({ column, expr }) => [column.id, expr]));
  const assignments = upper.assignments.map(({ column, expr }) => ({
    column,
    expr: substitute(expr, values),
  }));
  const isShallow = assignments.every(({ expr }) => isWithin(DEEPEST_MERGED, expr));
  return isShallow ? project(lower.inputs[0], assignments) : upper;
}

function isWithin(depth: number, expr: Expr): boolean {
  return depth > 0 && expr.args.every((arg) => isWithin(depth - 1, arg));
}
