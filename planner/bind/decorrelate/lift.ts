/** One rule for each kind of node, that moves its reading of outer columns up into conditions. */
import { internalError } from '../../errors.ts';
import {
  type Aggregate,
  type ColumnId,
  columnsIn,
  constant,
  type Expr,
  expressionsOf,
  type Join,
  join,
  type Limit,
  mapExpressions,
  outputsOf,
  type Plan,
  type Project,
  passThrough,
  project,
  substitute,
  type Union,
  type Unnest,
  type Window,
} from '../../plan/index.ts';
import { assign, assigned, coalesce, extend } from './building.ts';
import { type Correlation, type Lifted, sameValues } from './correlation.ts';
import { limitEachPartition } from './partition-limit.ts';
import { settled, withLabelledRounds } from './recursion.ts';
import { asSort } from './repeatable.ts';

/** The result has every column of `plan`, and perhaps more. */
export function lift(correlation: Correlation, plan: Plan): Lifted {
  if (correlation.outerColumnsOf(plan).length === 0) return { plan, conditions: [] };
  switch (plan.kind) {
    case 'filter': {
      const input = lift(correlation, plan.inputs[0]);
      return correlation.restrict(input.plan, [...input.conditions, ...plan.predicates]);
    }
    case 'project':
      return liftProject(correlation, plan);
    case 'aggregate':
      return plan.groups.length > 0 ? liftGroups(correlation, plan) : liftTotalsWithDomain(correlation, plan);
    case 'join':
      return liftJoin(correlation, plan);
    case 'union':
      return liftUnion(correlation, plan);
    case 'limit':
      return liftLimit(correlation, plan);
    case 'window':
      return liftWindow(correlation, plan);
    case 'unnest':
      return liftUnnest(correlation, plan);
    case 'sort':
      // Without a LIMIT, the order of a subquery's rows means nothing.
      return lift(correlation, plan.inputs[0]);
    case 'scan':
    case 'values':
    case 'receive':
      throw internalError(`A ${plan.kind} node reads an outer column`);
  }
}

function liftProject(correlation: Correlation, node: Project): Lifted {
  const input = lift(correlation, node.inputs[0]);
  const { plan, conditions, localize } = correlation.pin(
    input,
    correlation.outerColumnsIn(expressionsOf(node)),
  );
  const needed = columnsIn(conditions);
  for (const { column } of node.assignments) needed.delete(column.id);
  const carried = outputsOf(plan).filter(({ id }) => needed.has(id));
  const assignments = node.assignments.map(({ column, expr }) => ({ column, expr: localize(expr) }));
  return { plan: project(plan, [...assignments, ...carried.map(passThrough)]), conditions };
}

function liftGroups(correlation: Correlation, node: Aggregate): Lifted {
  const input = lift(correlation, node.inputs[0]);
  const read = correlation.outerColumnsIn(expressionsOf(node));
  const { plan, conditions, keys, localize } = correlation.partition(input, read);
  const grouped: Plan = { ...node, inputs: [plan], groups: [...node.groups, ...keys] };
  return { plan: mapExpressions(grouped, localize), conditions };
}

/**
 * An aggregate with no groups yields a row even over nothing, and grouping by the outer values loses that
 * row (the "count bug"). So the result must be left-joined, and its columns then read through `values`.
 */
export function liftTotals(
  correlation: Correlation,
  node: Aggregate,
): Lifted & { values: Map<ColumnId, Expr> } {
  const values = new Map<ColumnId, Expr>();
  const calls = node.calls.map((call) => {
    const { overNothing } = call.fn;
    const { column } = assign(correlation.ids, call.column);
    values.set(
      call.column.id,
      overNothing === null ? column : coalesce(column, constant(overNothing, column.type)),
    );
    return { ...call, column };
  });
  return { ...liftGroups(correlation, { ...node, calls }), values };
}

function liftTotalsWithDomain(correlation: Correlation, node: Aggregate): Lifted {
  const totals = liftTotals(correlation, node);
  const columns = correlation.outerColumnsIn(totals.conditions);
  const domain = correlation.domain(columns);
  const toDomain = new Map(columns.map(({ id }, index) => [id, domain.columns[index]]));
  const conditions = totals.conditions.map((condition) => substitute(condition, toDomain));
  const results = node.calls.map(({ column }) => ({ column, expr: substitute(column, totals.values) }));
  return {
    plan: project(join('left', domain.plan, totals.plan, conditions), [
      ...results,
      ...domain.columns.map(passThrough),
    ]),
    conditions: sameValues(columns, domain.columns),
  };
}

function liftJoin(correlation: Correlation, node: Join): Lifted {
  if (node.type === 'right')
    return liftJoin(correlation, { ...node, type: 'left', inputs: node.inputs.toReversed() });
  const [left, right] = node.inputs.map((input) => lift(correlation, input));
  if (node.type === 'full') return liftFullJoin(correlation, node, left, right);
  if (node.type === 'inner') {
    const local = node.conditions.filter((condition) => !correlation.readsOuter(condition));
    const correlated = node.conditions.filter((condition) => correlation.readsOuter(condition));
    const plan = join('inner', left.plan, right.plan, local);
    return correlation.restrict(plan, [...left.conditions, ...right.conditions, ...correlated]);
  }

  // Whatever decides about a match has to be known at the join, so the left side supplies the outer values.
  const joined: Join = { ...node, conditions: [...right.conditions, ...node.conditions] };
  // A single join fails on a second match, and must not do so for a row that no outer row asks for.
  const mayFail = node.type === 'single';
  const read = correlation.outerColumnsIn([...expressionsOf(joined), ...(mayFail ? left.conditions : [])]);
  const { plan, conditions, localize } = correlation.pin(left, read, mayFail);
  return { plan: mapExpressions({ ...joined, inputs: [plan, right.plan] }, localize), conditions };
}

function liftFullJoin(correlation: Correlation, node: Join, ...sides: [Lifted, Lifted]): Lifted {
  const columns = correlation.outerColumnsOf(node);
  const [left, right] = sides.map((side) => correlation.label(side, columns));
  const toLabels = new Map(columns.map(({ id }, index) => [id, left.columns[index]]));
  const conditions = node.conditions.map((condition) => substitute(condition, toLabels));
  const joined = join('full', left.plan, right.plan, [
    ...sameValues(left.columns, right.columns),
    ...conditions,
  ]);
  const labels = left.columns.map((label, index) =>
    assign(correlation.ids, coalesce(label, right.columns[index])),
  );
  return { plan: extend(joined, labels), conditions: sameValues(columns, assigned(labels)) };
}

function liftUnion(correlation: Correlation, written: Union): Lifted {
  const columns = correlation.outerColumnsOf(written);
  const { rounds } = written;
  const node = rounds === undefined ? written : withLabelledRounds(correlation, written, rounds, columns);
  // A recursion that no outer row asks for might never end.
  const inputs = node.inputs.map((input) =>
    correlation.label(lift(correlation, input), columns, rounds !== undefined),
  );
  const labels = columns.map(({ name, type }) => correlation.ids.fresh(name, type));
  const plan: Union = {
    ...node,
    inputs: inputs.map((input) => input.plan),
    columns: [...node.columns, ...labels],
    sources: node.sources.map((sources, index) => [...sources, ...inputs[index].columns]),
  };
  return { plan: settled(plan), conditions: sameValues(columns, labels) };
}

function liftWindow(correlation: Correlation, node: Window): Lifted {
  const read = correlation.outerColumnsIn(expressionsOf(node));
  const { plan, conditions, keys, localize } = correlation.partition(lift(correlation, node.inputs[0]), read);
  const partition = [...node.partition, ...assigned(keys)];
  return { plan: mapExpressions({ ...node, inputs: [extend(plan, keys)], partition }, localize), conditions };
}

function liftUnnest(correlation: Correlation, node: Unnest): Lifted {
  const read = correlation.outerColumnsIn(expressionsOf(node));
  const { plan, conditions, localize } = correlation.pin(lift(correlation, node.inputs[0]), read);
  return { plan: mapExpressions({ ...node, inputs: [plan] }, localize), conditions };
}

function liftLimit(correlation: Correlation, node: Limit): Lifted {
  const input = asSort(node.inputs[0]) ?? node.inputs[0];
  const order = input.kind === 'sort' ? input.keys : [];
  const { plan, conditions, keys } = correlation.partition(lift(correlation, input), []);
  const rows = project(plan, [...outputsOf(input).map(passThrough), ...keys]);
  return { plan: limitEachPartition(correlation.ids, rows, assigned(keys), order, node), conditions };
}
