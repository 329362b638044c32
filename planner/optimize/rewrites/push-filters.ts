/**
 * Moves each predicate as close to the scans as it can go, and into the conditions of inner joins.
 *
 * A predicate that may fail never comes to see a row that it did not see as written: it overtakes
 * neither an earlier predicate on its table nor a join condition. There are two exceptions. An equality
 * between two sides of a join is always a key, and a table is filtered even if the one it joins is empty.
 * A volatile predicate stays where it is.
 */
import {
  type Aggregate,
  type Assignment,
  asJoinKey,
  type ColumnId,
  conjuncts,
  type Expr,
  filter,
  isVolatile,
  type Join,
  mapInputs,
  outputIds,
  type Plan,
  someExpr,
  substitute,
  type Union,
} from '../../plan/index.ts';
import { mayFail } from '../analysis/failure.ts';
import { impliedByEqualities } from '../analysis/implication.ts';
import { hasLookalikes } from '../analysis/lookalikes.ts';
import { readsOnly, withoutRepeats } from '../analysis/predicates.ts';

/** Inlining through a stack of projections could otherwise double a predicate at each. */
const LARGEST_INLINED = 200;

export function pushFilters(plan: Plan): Plan {
  return push(plan, []);
}

/** The rows of `plan` that pass `predicates`. */
function push(plan: Plan, predicates: readonly Expr[]): Plan {
  switch (plan.kind) {
    case 'filter':
      return push(plan.inputs[0], [...plan.predicates.flatMap(conjuncts), ...predicates]);
    case 'scan': {
      if (predicates.length === 0) return plan;
      const { moved, held } = divide(predicates, plan, () => true);
      return filter({ ...plan, filters: withoutRepeats([...plan.filters, ...moved]) }, held);
    }
    case 'project':
      return pushThroughAssignments(plan, plan.assignments, predicates);
    case 'aggregate':
      return pushThroughAggregate(plan, predicates);
    case 'union':
      return pushThroughUnion(plan, predicates);
    case 'join':
      return plan.type === 'inner' ? pushIntoInnerJoin(plan, predicates) : pushPastJoin(plan, predicates);
    case 'sort':
      if (plan.limit === undefined) return mapInputs(plan, (input) => push(input, predicates));
      return filter(mapInputs(plan, pushFilters), predicates);
    case 'window': {
      // Whole partitions may go, but no row of one that stays.
      const keys = plan.partition.filter(({ type }) => !hasLookalikes(type));
      return pushThroughColumns(plan, new Set(keys.map(({ id }) => id)), predicates);
    }
    case 'unnest':
      return pushThroughColumns(plan, outputIds(plan.inputs[0]), predicates);
    case 'limit':
    case 'values':
    case 'receive':
      return filter(mapInputs(plan, pushFilters), predicates);
  }
}

/** Splits the predicates above `plan` into those that go below it and those that stay. */
function divide(
  predicates: readonly Expr[],
  plan: Plan,
  canMove: (predicate: Expr) => boolean,
  removesRows = false,
): { moved: Expr[]; held: Expr[] } {
  const moved: Expr[] = [];
  const held: Expr[] = [];
  for (const predicate of predicates) {
    const isGuarded = removesRows || held.length > 0;
    const moves = canMove(predicate) && !isVolatile(predicate) && !(isGuarded && mayFail(predicate, [plan]));
    (moves ? moved : held).push(predicate);
  }
  return { moved, held };
}

function definitions(assignments: readonly Assignment[]): Map<ColumnId, Expr> {
  return new Map(assignments.map(({ column, expr }) => [column.id, expr]));
}

function pushThroughAssignments(
  plan: Plan,
  assignments: readonly Assignment[],
  predicates: readonly Expr[],
): Plan {
  if (predicates.length === 0) return mapInputs(plan, pushFilters);
  const values = definitions(assignments.filter(({ expr }) => !isVolatile(expr) && !isLarge(expr)));
  const inlines = (predicate: Expr): boolean =>
    readsOnly(predicate, values) &&
    (!isLarge(substitute(predicate, values)) || onlyRenames(predicate, values));
  const { moved, held } = divide(predicates, plan, inlines);
  const inlined = moved.flatMap((predicate) => conjuncts(substitute(predicate, values)));
  return filter({ ...plan, inputs: [push(plan.inputs[0], inlined)] }, held);
}

function isLarge(expr: Expr): boolean {
  let size = 0;
  return someExpr(expr, () => ++size > LARGEST_INLINED);
}

function onlyRenames(predicate: Expr, values: ReadonlyMap<ColumnId, Expr>): boolean {
  return !someExpr(predicate, (node) => node.kind === 'column' && values.get(node.id)?.kind !== 'column');
}

function pushThroughAggregate(plan: Aggregate, predicates: readonly Expr[]): Plan {
  if (plan.groups.length === 0) return filter(mapInputs(plan, pushFilters), predicates);
  const exact = plan.groups.filter(({ expr }) => !hasLookalikes(expr.type));
  return pushThroughAssignments(plan, exact, predicates);
}

function pushThroughColumns(plan: Plan, columns: ReadonlySet<ColumnId>, predicates: readonly Expr[]): Plan {
  // An empty list removes its row.
  const removesRows = plan.kind === 'unnest';
  const { moved, held } = divide(predicates, plan, (predicate) => readsOnly(predicate, columns), removesRows);
  return filter(
    mapInputs(plan, (input) => push(input, moved)),
    held,
  );
}

function pushThroughUnion(plan: Union, predicates: readonly Expr[]): Plan {
  const { moved, held } = divide(predicates, plan, () => true);
  const pushed = mapInputs(plan, (input, index) => {
    const sources = new Map(plan.columns.map(({ id }, position) => [id, plan.sources[index][position]]));
    return push(
      input,
      moved.map((predicate) => substitute(predicate, sources)),
    );
  });
  return filter(pushed, held);
}

function pushIntoInnerJoin(plan: Join, above: readonly Expr[]): Plan {
  const [leftIds, rightIds] = plan.inputs.map(outputIds);
  const written = [...plan.conditions.flatMap(conjuncts), ...above];
  const left: Expr[] = [];
  const right: Expr[] = [];
  const conditions: Expr[] = [];
  const held: Expr[] = [];
  for (const predicate of [...written, ...impliedByEqualities(written, plan.inputs)]) {
    const side = readsOnly(predicate, leftIds) ? left : readsOnly(predicate, rightIds) ? right : undefined;
    const isGuarded = side === undefined || conditions.length > 0 || held.length > 0;
    if (asJoinKey(predicate, leftIds, rightIds)) conditions.push(predicate);
    else if (isVolatile(predicate)) held.push(predicate);
    else if (isGuarded && mayFail(predicate, plan.inputs) && !isKeyBelow(predicate, plan))
      held.push(predicate);
    else (side ?? conditions).push(predicate);
  }
  const inputs = [push(plan.inputs[0], left), push(plan.inputs[1], right)];
  return filter({ ...plan, inputs, conditions: withoutRepeats(conditions) }, held);
}

/** Whether `predicate` is a key for one of the inner joins that `plan` is made of. */
function isKeyBelow(predicate: Expr, plan: Plan): boolean {
  if (plan.kind === 'filter') return isKeyBelow(predicate, plan.inputs[0]);
  if (plan.kind !== 'join' || plan.type !== 'inner' || predicate.kind !== 'compare') return false;
  const [left, right] = plan.inputs.map(outputIds);
  return (
    asJoinKey(predicate, left, right) !== undefined ||
    plan.inputs.some((input) => isKeyBelow(predicate, input))
  );
}

/**
 * The other joins treat their sides differently. A predicate above the join may filter the side whose
 * rows are kept; a condition may filter the side that is only searched.
 */
function pushPastJoin(plan: Join, predicates: readonly Expr[]): Plan {
  if (plan.type === 'full') return filter(mapInputs(plan, pushFilters), predicates);
  const keptIndex = plan.type.startsWith('right') ? 1 : 0;
  const [kept, searched] = [plan.inputs[keptIndex], plan.inputs[1 - keptIndex]];
  const [keptIds, searchedIds] = [outputIds(kept), outputIds(searched)];
  const removesRows = !['left', 'right', 'mark', 'single'].includes(plan.type);
  const above = divide(predicates, plan, (predicate) => readsOnly(predicate, keptIds), removesRows);
  const written = plan.conditions.flatMap(conjuncts);
  const implied = impliedByEqualities([...written, ...above.moved], []).filter((p) =>
    readsOnly(p, searchedIds),
  );
  const pairs: Plan = { ...plan, type: 'inner', mark: undefined };
  const within = divide([...written, ...implied], pairs, (predicate) => readsOnly(predicate, searchedIds));
  const inputs = [push(kept, above.moved), push(searched, within.moved)];
  return filter(
    { ...plan, inputs: keptIndex === 0 ? inputs : inputs.toReversed(), conditions: within.held },
    above.held,
  );
}
