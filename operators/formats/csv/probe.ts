import { SqlError } from '../../../planner/index.ts';
import { type Chunk, NO_CHUNK, rewindHeap } from '../../memory/index.ts';
import { asLate } from './bad-rows.ts';
import { ColumnReader } from './column-reader.ts';
import { ambiguitiesIn } from './description.ts';
import { CsvReader, type Morsel } from './reader.ts';
import type { Rows } from './rows.ts';

/**
 * Stands in for the reader of a scan that needs a column whose sample is ambiguous. It gives no row. It looks for one
 * that fits only one of the two formats, and at the end of a file gives up.
 *
 * A morsel's end is published once it has been searched, so the reader of the last knows that none had such a row.
 */
export class AmbiguityProbe extends CsvReader {
  private readonly doubts = ambiguitiesIn(this.details).flatMap(({ column, rival, message }) =>
    [this.details.columns[column].format, rival].map((format) => ({
      column,
      message,
      reader: new ColumnReader(this.bench, format),
    })),
  );

  protected override begin(): void {}

  protected override finish(morsel: Morsel, rows: Rows): undefined {
    if (morsel.to === morsel.file.length) throw this.error(morsel, this.doubts[0].message);
    this.publishEnd(morsel, rows);
    return undefined;
  }

  protected override convert(morsel: Morsel, rows: number): Chunk {
    const { source } = morsel;
    rewindHeap(this.bench.heap);
    for (const { column, message, reader } of this.doubts) {
      const cell = reader.convert(source.dialect, rows, source.fields[column]);
      if (cell !== undefined)
        throw asLate(this.error(morsel, message), source, this.bench.window.startOf(cell.row));
    }
    return NO_CHUNK;
  }

  private error({ source }: Morsel, message: string): SqlError {
    return new SqlError('DATA_ERROR', `${source.path}: ${message}`);
  }
}
