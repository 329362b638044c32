/** A result in a form that both engines can give: FLOAT and DOUBLE as numbers, all else as exact text. */
export type Cell = null | string | number;
export type Row = readonly Cell[];

export interface Answer {
  readonly names: readonly string[];
  readonly rows: readonly Row[];
}

/** What Bobbin gives with `rowMode: 'array'`. */
export interface ArrayResult {
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: readonly (readonly unknown[])[];
}

export function answerOf({ columns, rows }: ArrayResult): Answer {
  return {
    names: columns.map(({ name }) => name),
    rows: rows.map((row) => row.map((value, index) => cellOf(value, columns[index].type))),
  };
}

function cellOf(value: unknown, type: string): Cell {
  if (value === null) return null;
  if (typeof value === 'number' && (type === 'DOUBLE' || type === 'FLOAT')) return value;
  const text = String(value as string | number | bigint | boolean);
  return type.startsWith('TIMESTAMP') ? text.replace('T', ' ').replace('Z', '+00') : text;
}

/** Doubles agree to one part in 10^9. */
export function sameCell(a: Cell, b: Cell): boolean {
  if (typeof a !== 'number' || typeof b !== 'number') return a === b;
  if (!Number.isFinite(a) || !Number.isFinite(b)) return Object.is(a, b);
  return Math.abs(a - b) <= 1e-9 * Math.max(Math.abs(a), Math.abs(b));
}
