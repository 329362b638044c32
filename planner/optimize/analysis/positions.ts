import type { ColumnId } from '../../plan/index.ts';

type Columns = readonly { readonly id: ColumnId }[];

/** Searching a list this short is quicker than indexing it. */
const FEW_COLUMNS = 32;

const indexes = new WeakMap<Columns, Map<ColumnId, number>>();

/** Where a column stands in the list, or -1. Asking for each column of a wide table takes linear time. */
export function positionOf(id: ColumnId, columns: Columns): number {
  if (columns.length <= FEW_COLUMNS) return columns.findIndex((column) => column.id === id);
  let index = indexes.get(columns);
  if (index === undefined) {
    index = new Map(columns.map((column, position) => [column.id, position]));
    indexes.set(columns, index);
  }
  return index.get(id) ?? -1;
}
