/**
 * A recursive query is a union of its start and its step while it reads outer rows, so that it can be copied and
 * lifted like any plan. Once it reads none, it becomes a table with a recipe.
 */
import {
  asOutputs,
  type ColumnRef,
  filter,
  type Plan,
  type Query,
  rewritePlan,
  type Rounds,
  type Table,
  type Union,
} from '../../plan/index.ts';
import { computedTable, scanAs } from './computed.ts';
import { type Correlation, sameValues } from './correlation.ts';
import { freeColumns } from './free-columns.ts';

export function settled(union: Union): Plan {
  const { rounds, inputs, sources, columns } = union;
  if (rounds === undefined || freeColumns(union).size > 0) return union;
  const [start, step] = inputs.map(
    (plan, index): Query => ({
      plan,
      outputs: asOutputs(sources[index]),
    }),
  );
  const outputs = asOutputs(columns);
  return scanAs(
    computedTable(rounds.latest.name, outputs, rounds.earlier.rows, {
      kind: 'recursive',
      start,
      step,
      ...rounds,
    }),
    columns,
  );
}

/** The recursions of all outer rows run as one. Each row carries the outer values that it belongs to. */
export function withLabelledRounds(
  { ids }: Correlation,
  union: Union,
  rounds: Rounds,
  outer: readonly ColumnRef[],
): Union {
  const labels = outer.map(({ name, type }) => ({ name, type, statistics: { nullable: true } }));
  const labelled = (table: Table): Table => ({ ...table, columns: [...table.columns, ...labels] });
  const [latest, earlier] = [labelled(rounds.latest), labelled(rounds.earlier)];
  const ownRows = (node: Plan): Plan => {
    if (node.kind !== 'scan' || (node.table !== rounds.latest && node.table !== rounds.earlier)) return node;
    const own = outer.map(({ name, type }) => ids.fresh(name, type));
    const columns = [...node.columns.map(({ column }) => column), ...own];
    return filter(scanAs(node.table === rounds.latest ? latest : earlier, columns), sameValues(outer, own));
  };
  return {
    ...union,
    inputs: union.inputs.map((input) => rewritePlan(input, ownRows)),
    rounds: { latest, earlier },
  };
}
