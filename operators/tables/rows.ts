/** Between a segment and rows of JavaScript values, for the few rows that a table keeps inline. */
import { atOnce, type Datum, isByteString, type SqlType } from '../../planner/index.ts';
import {
  type Chunk,
  readDatum,
  shapeOfData,
  shapeOfType,
  Workspace,
  widthOf,
  writeDatum,
  zero,
} from '../memory/index.ts';
import { ColumnPacker, measureChunk, packSegment } from './column-packer.ts';
import { DICTIONARY_SHARED_BYTES, DictionaryWriter } from './dictionary-writer.ts';
import { segmentRows, segmentVector } from './segment.ts';
import type { ColumnSummary } from './summary.ts';
import type { TargetColumn } from './table-writer.ts';
import type { PackedMemory } from './write/segment-memory.ts';

type Row = readonly Datum[];

const SLACK = 16;

export function rowsOfChunk({ rows, vectors }: Chunk, types: readonly SqlType[]): Datum[][] {
  const kinds = types.map((type) =>
    isByteString(type) && type.kind !== 'varchar' ? 'bytes' : shapeOfType(type, true).kind,
  );
  return Array.from({ length: rows }, (_, row) =>
    vectors.map((vector, index) => readDatum(kinds[index], vector, row)),
  );
}

export function rowsOfSegment(segment: number, types: readonly SqlType[]): Datum[][] {
  const vectors = types.map((_, column) => segmentVector(segment, column));
  return rowsOfChunk({ rows: segmentRows(segment), vectors }, types);
}

/** `valueOf` gives a row's value for one of the columns. No query may be writing to their dictionaries. */
export function packRows(
  rows: readonly Row[],
  columns: readonly Pick<TargetColumn, 'type' | 'dictionary'>[],
  valueOf: (row: Row, column: number) => Datum,
  memory: PackedMemory,
): { address: number; summaries: ColumnSummary[] } {
  const workspace = new Workspace(memory.owner);
  try {
    const heap = workspace.heap();
    const packers: ColumnPacker[] = [];
    const vectors = columns.map(({ type, dictionary }, column) => {
      const values = rows.map((row) => valueOf(row, column));
      const shape = shapeOfData(type, values);
      const width = widthOf(shape);
      const nulls = shape.nullable ? workspace.reserve(rows.length + SLACK) : 0;
      const vector = { data: workspace.reserve(rows.length * width + SLACK), nulls, width };
      for (const [row, value] of values.entries()) writeDatum(vector, row, value, heap);
      const shared = workspace.reserve(DICTIONARY_SHARED_BYTES);
      zero(shared, DICTIONARY_SHARED_BYTES);
      const writer = dictionary && new DictionaryWriter(dictionary, shared, workspace);
      packers.push(new ColumnPacker(shape.kind, rows.length, workspace, writer));
      return vector;
    });
    const packings = atOnce(measureChunk(packers, { rows: rows.length, vectors }));
    const address = atOnce(packSegment(packings, rows.length, memory));
    return { address, summaries: packers.map((packer) => packer.summary()) };
  } finally {
    workspace.close();
  }
}
