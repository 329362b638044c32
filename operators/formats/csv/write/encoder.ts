/** Turns chunks into lines. It lays the dialect and the columns out as `kernel.ts` wants them. */
import { SqlError, type SqlType, scaleOf } from '../../../../planner/index.ts';
import { leastDigitsOf } from '../../../functions/casts/digits.ts';
import { quoteValue } from '../../../functions/casts/index.ts';
import { arena, type Chunk, INLINE_BYTES, readView, type Workspace } from '../../../memory/index.ts';
import type { Work } from '../../../pipeline/step.ts';
import { writeKernels } from '../../../tables/write/kernels.ts';
import type { Encoder } from '../../write/format.ts';
import type { Piece } from '../../write/piece.ts';
import { COLUMN, COLUMN_BYTES, csvKernels, DIALECT, KINDS } from './kernel.ts';
import type { Dialect } from './options.ts';

export interface CsvColumn {
  /** VARCHAR, DATE, or an exact number that fits 64 bits. */
  readonly type: SqlType;
  /** Even where it needs no quotes. */
  readonly isQuoted: boolean;
}

/** Of a number, a date or a short string, with what follows it. */
const CELL_BYTES = 2 * INLINE_BYTES + 2 + 4;

export class CsvEncoder implements Encoder<void> {
  private readonly dialect: number;
  private readonly table: number;
  private readonly cellBytes: number;

  constructor(
    dialect: Dialect,
    private readonly columns: readonly CsvColumn[],
    workspace: Workspace,
  ) {
    const nullWord = Buffer.from(dialect.nullWord);
    this.cellBytes = CELL_BYTES + nullWord.length;
    this.dialect = workspace.reserve(DIALECT.nullWord + nullWord.length);
    const record = arena().slice(this.dialect, DIALECT.nullWord + nullWord.length);
    const [delimiter] = Buffer.from(dialect.delimiter);
    record.fill(delimiter, 0, DIALECT.hasQuote);
    // Without quotes, only the delimiter and line ends are looked for.
    if (dialect.quote !== '') {
      record.fill(dialect.quote, DIALECT.quotes, DIALECT.quotes + 16);
      record.fill(dialect.escape, DIALECT.escapes, DIALECT.escapes + 16);
      record.fill('#', DIALECT.comments, DIALECT.comments + 16);
    }
    record.writeInt32LE(dialect.quote.length, DIALECT.hasQuote);
    record.writeInt32LE(nullWord.length, DIALECT.nullBytes);
    record.set(nullWord, DIALECT.nullWord);

    this.table = workspace.reserve(columns.length * COLUMN_BYTES);
    for (const [index, { type, isQuoted }] of columns.entries()) {
      const entry = arena().slice(this.table + index * COLUMN_BYTES, COLUMN_BYTES);
      const after = index === columns.length - 1 ? dialect.lineEnd : dialect.delimiter;
      entry[COLUMN.kind] =
        type.kind === 'varchar' ? KINDS.text : type.kind === 'date' ? KINDS.date : KINDS.number;
      entry[COLUMN.isQuoted] = Number(isQuoted);
      entry[COLUMN.scale] = scaleOf(type);
      entry[COLUMN.leastDigits] = leastDigitsOf(type);
      entry[COLUMN.afterBytes] = entry.write(after, COLUMN.after);
    }
  }

  // oxlint-disable-next-line require-yield -- A chunk that is in cache takes well under a millisecond.
  *encode({ rows, vectors }: Chunk, piece: Piece): Work {
    const { view } = arena();
    let room = rows * vectors.length * this.cellBytes;
    for (const [index, { data, nulls, width }] of vectors.entries()) {
      const entry = this.table + index * COLUMN_BYTES;
      view.setUint32(entry + COLUMN.data, data, true);
      view.setUint32(entry + COLUMN.nulls, nulls, true);
      view.setUint8(entry + COLUMN.width, width);
      if (this.columns[index].type.kind === 'varchar')
        room += 2 * Number(writeKernels().longBytes(data, nulls, rows));
    }
    const tableEnd = this.table + vectors.length * COLUMN_BYTES;
    const [end, refused] = csvKernels().writeLines(
      this.dialect,
      this.table,
      tableEnd,
      rows,
      piece.room(room),
    );
    if (refused !== 0) throw unquotable(readView(refused >>> 0));
    piece.endAt(end);
  }
}

export function unquotable(text: string): SqlError {
  return new SqlError('DATA_ERROR', `Without quotes, ${quoteValue(text)} would not be read back as it is`, {
    hint: "Leave out QUOTE '', or choose a DELIMITER and a NULLSTR that no value has.",
  });
}
