import { isByteString, type SqlType, type TableColumn } from '../../planner/index.ts';
import type { Format, ScanSource } from '../formats/source.ts';
import { type Chunk, type Shape, shapeOfType } from '../memory/index.ts';
import { estimateDistinct } from './distinct.ts';
import { segmentRange, segmentRows, segmentVector } from './segment.ts';
import type { ColumnSummary } from './summary.ts';

export interface StoredColumn {
  readonly name: string;
  readonly type: SqlType;
  readonly summary: ColumnSummary;
}

interface TableDetails {
  /** For each morsel: its segment, first row and number of rows. */
  readonly morsels: Uint32Array;
  readonly columns: readonly number[];
}

/** A small table is scanned in parts of segments, so that its few do not leave threads idle. */
const SMALL_TABLE_ROWS = 1_000_000;
const SMALL_MORSEL_ROWS = 16384;

export function tableSource(
  name: string,
  columns: readonly StoredColumn[],
  segments: readonly number[],
): ScanSource {
  const rows = segments.reduce((sum, segment) => sum + segmentRows(segment), 0);
  const morselRows = rows < SMALL_TABLE_ROWS ? SMALL_MORSEL_ROWS : Infinity;
  const parts: number[] = [];
  for (const segment of segments) {
    const end = segmentRows(segment);
    for (let first = 0; first < end; first += morselRows)
      parts.push(segment, first, Math.min(morselRows, end - first));
  }
  const morsels = Uint32Array.from(parts);
  return {
    name,
    columns: columns.map((column) => described(column, rows)),
    rows,
    // Rounded up, so that a few more rows seldom change the generated code.
    maxRows: 2n ** BigInt(rows.toString(2).length) - 1n,
    morsels: morsels.length / 3,
    shape: (column) => shapeOfColumn(columns[column]),
    plan: (wanted) => ({
      format: 'table',
      morsels: morsels.length / 3,
      details: { morsels, columns: wanted } satisfies TableDetails,
    }),
  };
}

function described({ name, type, summary }: StoredColumn, rows: number): TableColumn {
  const { nullable, range, dictionary, isCoded, sketch } = summary;
  const counted = isCoded && dictionary !== undefined ? dictionary.size : estimateDistinct(sketch);
  const span = range === undefined ? Infinity : Number(range.max - range.min + 1n);
  return {
    name,
    type,
    statistics: { nullable, range, distinct: Math.max(1, Math.min(counted, span, rows)) },
  };
}

function shapeOfColumn({ type, summary }: StoredColumn): Shape {
  const { nullable, range, dictionary, isCoded } = summary;
  if (!isByteString(type)) return shapeOfType(type, nullable, range ?? { min: 0n, max: 0n });
  return isCoded && dictionary !== undefined && dictionary.size > 0
    ? { kind: 'coded', nullable, dictionary }
    : { kind: 'text', nullable, pinned: true };
}

export const tableFormat: Format<TableDetails> = {
  reader({ morsels, columns }) {
    let chunk: Chunk | undefined;
    return {
      bounds: (morsel, column) => segmentRange(morsels[morsel * 3], columns[column]),
      open(morsel) {
        const [segment, first, rows] = morsels.subarray(morsel * 3, morsel * 3 + 3);
        chunk = { rows, vectors: columns.map((column) => segmentVector(segment, column, first)) };
      },
      next() {
        const next = chunk;
        chunk = undefined;
        return next;
      },
    };
  },
};
