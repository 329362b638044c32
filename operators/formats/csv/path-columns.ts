/** Columns whose values come from a file's path, and so are the same in all of its rows. */
import { type Datum, SqlError, type SqlType, VARCHAR } from '../../../planner/index.ts';
import { shapeOfType, type Vector, widthOf, writeDatum } from '../../memory/index.ts';
import { partitionsOf } from '../parquet/partitions.ts';
import { repeatKernel } from '../parquet/vectors.ts';
import type { Bench } from './column-reader.ts';
import type { CsvColumn, ScanColumn } from './description.ts';
import type { CsvOptions } from './options.ts';

/** The stored columns keep their positions. As in DuckDB, a folder's key overrides a field of its name. */
export function withPathColumns(
  stored: readonly CsvColumn[],
  paths: readonly string[],
  options: CsvOptions,
): ScanColumn[] {
  const columns: ScanColumn[] = stored.map(({ name, format }) => ({ name, type: format.type }));
  const placeOf = (name: string): number => {
    const index = columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
    return index < 0 ? columns.length : index;
  };
  if (options.filename) {
    if (placeOf('filename') < columns.length) {
      throw new SqlError('QUERY_VALIDATION', 'The files already have a column named "filename"');
    }
    columns.push({ name: 'filename', type: VARCHAR, values: paths });
  }
  for (const partition of paths.length === 0 ? [] : partitionsOf(paths, options.hivePartitioning)) {
    columns[placeOf(partition.name)] = partition;
  }
  return columns;
}

export class PathColumnReader {
  private readonly vector: Vector;

  constructor(
    private readonly bench: Bench,
    type: SqlType,
    private readonly values: readonly Datum[],
  ) {
    const width = widthOf(shapeOfType(type, true));
    const data = bench.workspace.reserve(bench.batchRows * (width + 1));
    this.vector = { data, width, nulls: data + bench.batchRows * width };
  }

  /** Fills the vector anew for each batch, since a long string lasts only until the heap is rewound. */
  read(file: number): Vector {
    const { vector, bench } = this;
    const value = this.values[file];
    writeDatum(vector, 0, value, bench.heap);
    repeatKernel(vector.width)(vector.data, bench.batchRows);
    if (value !== null) return { ...vector, nulls: 0 };
    repeatKernel(1)(vector.nulls, bench.batchRows);
    return vector;
  }
}
