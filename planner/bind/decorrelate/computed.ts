/** Tables whose rows a query computes before the statement's own plan runs. */
import {
  asOutputs,
  type ColumnIds,
  type ColumnRef,
  headingsOf,
  outputsOf,
  type Plan,
  type Query,
  type Recipe,
  standIn,
  type Table,
} from '../../plan/index.ts';
import type { Relation } from './building.ts';

const GUESSED_ROWS = 10_000;

/** With no recipe, it is one that another table's recipe fills. */
export function computedTable(name: string, outputs: Query['outputs'], rows: number, recipe?: Recipe): Table {
  return { ...standIn(name, headingsOf({ outputs }), rows), recipe: recipe ?? { kind: 'round' } };
}

export function scanAll(ids: ColumnIds, table: Table): Relation {
  const columns = table.columns.map(({ name, type }) => ids.fresh(name, type));
  return { plan: scanAs(table, columns), columns };
}

export function scanAs(table: Table, columns: readonly ColumnRef[]): Plan {
  return {
    kind: 'scan',
    inputs: [],
    table,
    columns: columns.map((column, index) => ({ column, index })),
    filters: [],
  };
}

/** The same rows and columns, from a plan that can be copied without computing them again. */
export function computedOnce(plan: Plan): Plan {
  const outputs = asOutputs(outputsOf(plan));
  const table = computedTable('stored rows', outputs, GUESSED_ROWS, {
    kind: 'once',
    query: { plan, outputs },
  });
  return scanAs(table, outputsOf(plan));
}

/** Whether the plan belongs to a recursive step, and so has other rows in each round. */
export function readsRound(plan: Plan): boolean {
  return plan.kind === 'scan' ? plan.table.recipe?.kind === 'round' : plan.inputs.some(readsRound);
}
