/** Copies chunks out of the arena as JavaScript rows: a column at a time, then one pass to make the rows. */
import { type Chunk, formatDatum, readDatum, unpack, type Vector } from '../../operators/index.ts';
import { INTERVAL, type SqlType } from '../../planner/index.ts';
import { assembler } from './assemble.ts';
import { type ResultColumn, uniqueNames } from './columns.ts';
import type { ExactConversion } from './exact.ts';
import { readStrings } from './strings.ts';
import { exactConversion, type TypeOptions, valueConverter } from './values.ts';
import { nullsOf, numbersOf, valuesOf, wideAt } from './vectors.ts';

export interface RowOptions {
  readonly rowMode: 'object' | 'array';
  readonly types: TypeOptions;
}

/** So many take a few milliseconds to convert. */
export const VALUES_AT_ONCE = 16384;

type ColumnReader = (vector: Vector, rows: number, into: unknown[]) => void;

/** The function appends a chunk's rows. They share nothing with the arena. */
export function rowReader(
  columns: readonly ResultColumn[],
  options: RowOptions,
): (chunk: Chunk, into: unknown[]) => void {
  const readers = columns.map((column) => columnReader(column, options.types));
  const keys = options.rowMode === 'object' ? uniqueNames(columns.map(({ name }) => name)) : undefined;
  const assemble = assembler(keys);
  // Starting from null keeps V8 from storing a column as raw doubles, which would box each on the way out.
  const decoded = columns.map((): unknown[] => [null]);
  return ({ rows, vectors }, into) => {
    readers.forEach((read, index) => read(vectors[index], rows, decoded[index]));
    assemble(decoded, rows, into);
  };
}

function columnReader({ name, type }: ResultColumn, types: TypeOptions): ColumnReader {
  switch (type.kind) {
    case 'null':
      return readNulls;
    case 'boolean':
      return readBooleans;
    case 'float':
      return readFloats;
    case 'varchar':
      return readStrings;
    case 'interval':
      return readIntervals;
    case 'blob':
    case 'list':
    case 'struct':
    case 'map':
      return bytesReader(name, type, types);
    default:
      return exactReader(exactConversion(name, type, types));
  }
}

function bytesReader(name: string, type: SqlType, types: TypeOptions): ColumnReader {
  const convert = valueConverter(name, type, types);
  return (vector, rows, into) => {
    for (let row = 0; row < rows; row++) into[row] = convert(unpack(readDatum('bytes', vector, row), type));
  };
}

function exactReader({ small, wide }: ExactConversion): ColumnReader {
  return (vector, rows, into) => {
    const numbers = numbersOf(vector, rows);
    const nulls = nullsOf(vector, rows);
    for (let row = 0; row < rows; row++) {
      const value = numbers[row];
      if (nulls[row] !== 0) into[row] = null;
      else into[row] = Number.isNaN(value) ? wide(wideAt(vector, row)) : small(value);
    }
  };
}

function readNulls(_vector: Vector, rows: number, into: unknown[]): void {
  for (let row = 0; row < rows; row++) into[row] = null;
}

function readBooleans(vector: Vector, rows: number, into: unknown[]): void {
  const values = valuesOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  for (let row = 0; row < rows; row++) into[row] = nulls[row] === 0 ? values.getUint8(row) !== 0 : null;
}

function readFloats(vector: Vector, rows: number, into: unknown[]): void {
  const values = valuesOf(vector, rows);
  const nulls = nullsOf(vector, rows);
  for (let row = 0; row < rows; row++) into[row] = nulls[row] === 0 ? values.getFloat64(row * 8, true) : null;
}

function readIntervals(vector: Vector, rows: number, into: unknown[]): void {
  for (let row = 0; row < rows; row++) {
    const interval = readDatum('interval', vector, row);
    into[row] = interval === null ? null : formatDatum(interval, INTERVAL);
  }
}
