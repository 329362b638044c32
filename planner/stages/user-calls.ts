/**
 * A user function lives on the main thread, so it pays to send it a batch at once. Each call gets a projection of
 * its own, below the node that made it, which the executor knows by its form:
 *
 *   CASE WHEN a <> 0 THEN f(1 / a) END   →   Project CASE WHEN asked THEN result END
 *                                            Project CASE WHEN asked THEN f(1 / a) END AS result
 *                                            Project a <> 0 AS asked
 *
 * A call that cannot be moved stays where it is, and is sent a row at a time: one in a lambda, in the FILTER of a
 * window, or in a condition of an outer join that reads both sides.
 */
import {
  and,
  asJoinKey,
  BOOLEAN,
  type Call,
  type ColumnIds,
  type ColumnRef,
  columnsIn,
  compare,
  constant,
  type Expr,
  expressionsOf,
  FALSE,
  filter,
  isNull,
  isVolatile,
  type Join,
  mapArgs,
  mapExpressions,
  outputIds,
  outputsOf,
  type Plan,
  type Project,
  passThrough,
  project,
  rewritePlan,
  someExpr,
  TRUE,
} from '../plan/index.ts';

export interface BatchedCall {
  readonly column: ColumnRef;
  readonly call: Call;
  /** It is made for the rows where this is TRUE, and gives NULL for the others. */
  readonly guard: Expr;
}

/** If all that the projection does is to add the column of one call. */
export function asBatchedCall({ assignments }: Project): BatchedCall | undefined {
  const added = assignments.filter(({ column, expr }) => expr.kind !== 'column' || expr.id !== column.id);
  if (added.length !== 1) return undefined;
  const [{ column, expr }] = added;
  if (isUserCall(expr)) return { column, call: expr, guard: TRUE };
  const [guard, call, otherwise] = expr.args;
  const isGuarded = expr.kind === 'case' && otherwise.kind === 'constant' && otherwise.value === null;
  return isGuarded && expr.args.length === 3 && isUserCall(call) ? { column, call, guard } : undefined;
}

export function isolateUserCalls(plan: Plan, ids: ColumnIds): Plan {
  return rewritePlan(plan, (node) => {
    if (!expressionsOf(node).some(callsUser)) return node;
    return project(isolated(node, ids), outputsOf(node).map(passThrough));
  });
}

function isUserCall(expr: Expr): expr is Call {
  return expr.kind === 'call' && expr.fn.isUsers === true;
}

function callsUser(expr: Expr): boolean {
  return someExpr(expr, isUserCall);
}

/** It may yield more columns than the node did. */
function isolated(node: Plan, ids: ColumnIds): Plan {
  if (node.kind === 'join') return isolatedInJoin(node, ids);
  if (node.kind === 'filter') return filtered(node.inputs[0], node.predicates, ids);
  if (node.kind === 'scan') {
    const first = node.filters.findIndex(callsUser);
    return filtered({ ...node, filters: node.filters.slice(0, first) }, node.filters.slice(first), ids);
  }
  if (node.kind === 'window' && node.calls.some((call) => call.filter !== undefined)) return node;
  const below = new Projections(node.inputs[0], ids);
  const changed = mapExpressions(
    node.kind === 'aggregate' ? { ...node, calls: node.calls.map((call) => below.underFilter(call)) } : node,
    (expr) => below.without(expr, TRUE),
  );
  return { ...changed, inputs: [below.plan] };
}

function filtered(input: Plan, predicates: readonly Expr[], ids: ColumnIds): Plan {
  const first = predicates.findIndex(callsUser);
  if (first < 0) return filter(input, predicates);
  const below = new Projections(filter(input, predicates.slice(0, first)), ids);
  const predicate = below.without(predicates[first], TRUE);
  return filtered(filter(below.plan, [predicate]), predicates.slice(first + 1), ids);
}

function isolatedInJoin(join: Join, ids: ColumnIds): Plan {
  const sides = join.inputs.map((input) => new Projections(input, ids));
  const columns = join.inputs.map(outputIds);
  const sideOf = (expr: Expr): number =>
    isVolatile(expr) ? -1 : columns.findIndex((own) => [...columnsIn([expr])].every((id) => own.has(id)));
  const isKey = (condition: Expr): boolean => asJoinKey(condition, columns[0], columns[1]) !== undefined;

  // The conditions on one side come first, since they may be what keeps a key from failing.
  const guards = sides.map((side, index) =>
    side.column(and(join.conditions.filter((condition) => sideOf(condition) === index)), TRUE),
  );
  const withPlainOperands = (key: Expr): Expr =>
    mapArgs(key, (operand) =>
      callsUser(operand) ? sides[sideOf(operand)].column(operand, guards[sideOf(operand)]) : operand,
    );
  const plainer = (condition: Expr): Expr => (isKey(condition) ? withPlainOperands(condition) : condition);
  const conditions = [
    ...guards.filter((guard) => guard !== TRUE),
    ...join.conditions.filter((condition) => sideOf(condition) < 0).map(plainer),
  ];
  const mark = join.mark && { ...join.mark, test: plainer(join.mark.test) };
  const first = join.type === 'inner' ? conditions.findIndex(callsUser) : -1;
  const later = first < 0 ? [] : conditions.slice(first).filter((other) => callsUser(other) || !isKey(other));
  const kept = conditions.filter((condition) => !later.includes(condition));
  return filtered({ ...join, inputs: sides.map(({ plan }) => plan), conditions: kept, mark }, later, ids);
}

/** Piles projections on a plan, each of which adds one column. */
class Projections {
  constructor(
    public plan: Plan,
    private readonly ids: ColumnIds,
  ) {}

  /** The same value on the rows where `guard` is TRUE, with columns in place of user calls. */
  without(expr: Expr, guard: Expr): Expr {
    if (!callsUser(expr)) return expr;
    if (['case', 'and', 'or', 'coalesce'].includes(expr.kind)) return this.withoutInBranches(expr, guard);
    const plain = mapArgs(expr, (arg) => this.without(arg, guard));
    return isUserCall(expr) ? this.add(plain, guard) : plain;
  }

  column(expr: Expr, guard: Expr): Expr {
    const plain = this.without(expr, guard);
    return plain.kind === 'column' || plain.kind === 'constant' ? plain : this.add(plain, guard);
  }

  underFilter<Aggregation extends { readonly args: readonly Expr[]; readonly filter?: Expr }>(
    call: Aggregation,
  ): Aggregation {
    if (call.filter === undefined || !call.args.some(callsUser)) return call;
    const guard = this.column(call.filter, TRUE);
    return { ...call, filter: guard, args: call.args.map((arg) => this.without(arg, guard)) };
  }

  /** What decides whether a call is reached becomes a column, so that it is computed only once. */
  private withoutInBranches(expr: Expr, guard: Expr): Expr {
    const last = expr.args.findLastIndex(callsUser);
    const args = [...expr.args];
    let isOpen = guard;
    for (let at = 0; at <= last; at++) {
      if (at === last) args[at] = this.without(args[at], isOpen);
      else {
        const decider = this.column(args[at], isOpen);
        args[at] = decider;
        if (expr.kind === 'case') args[++at] = this.without(args[at], both(isOpen, decider));
        if (at < last) isOpen = this.column(both(isOpen, leavesOpen(expr.kind, decider)), TRUE);
      }
    }
    return { ...expr, args };
  }

  private add(expr: Expr, guard: Expr): ColumnRef {
    const { type } = expr;
    const column = this.ids.fresh(isUserCall(expr) ? 'result' : type === BOOLEAN ? 'asked' : 'value', type);
    const guarded: Expr =
      guard === TRUE ? expr : { kind: 'case', type, args: [guard, expr, constant(null, type)] };
    this.plan = project(this.plan, [...outputsOf(this.plan).map(passThrough), { column, expr: guarded }]);
    return column;
  }
}

function both(guard: Expr, condition: Expr): Expr {
  return guard === TRUE ? condition : and([guard, condition]);
}

function leavesOpen(kind: Expr['kind'], operand: Expr): Expr {
  return kind === 'coalesce' ? isNull(operand) : compare('is not', operand, kind === 'and' ? FALSE : TRUE);
}
