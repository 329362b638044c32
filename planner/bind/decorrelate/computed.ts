/** Tables whose rows a query computes before the statement's own plan runs. */
import {
  type ColumnIds,
  outputsOf,
  type Plan,
  type Query,
  type Recipe,
  type Table,
} from '../../plan/index.ts';
import type { Relation } from './building.ts';

const GUESSED_ROWS = 10_000;

/** With no recipe, it is one that another table's recipe fills. */
export function computedTable(name: string, outputs: Query['outputs'], rows: number, recipe?: Recipe): Table {
  const columns = outputs.map((output) => ({
    name: output.name,
    type: output.column.type,
    statistics: { nullable: true },
  }));
  return { name, columns, rows, morsels: 1, recipe: recipe ?? { kind: 'round' } };
}

export function scanAll(ids: ColumnIds, table: Table): Relation {
  const columns = table.columns.map(({ name, type }) => ids.fresh(name, type));
  const scanned = columns.map((column, index) => ({ column, index }));
  return { plan: { kind: 'scan', inputs: [], table, columns: scanned, filters: [] }, columns };
}

/** The same rows and columns, from a plan that can be copied without computing them again. */
export function computedOnce(plan: Plan): Plan {
  const outputs = outputsOf(plan).map((column) => ({ name: column.name, column }));
  const table = computedTable('outer rows', outputs, GUESSED_ROWS, {
    kind: 'once',
    query: { plan, outputs },
  });
  return {
    kind: 'scan',
    inputs: [],
    table,
    columns: outputs.map(({ column }, index) => ({ column, index })),
    filters: [],
  };
}

/** Whether the plan belongs to a recursive step, and so has other rows in each round. */
export function readsRound(plan: Plan): boolean {
  return plan.kind === 'scan' ? plan.table.recipe?.kind === 'round' : plan.inputs.some(readsRound);
}
