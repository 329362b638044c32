/**
 * Writes lines. One loop serves every file: it walks a table of the columns for each row, and the processor soon
 * learns the pattern of its branches.
 */
import { FOUR_DIGIT_DAYS, writeDate, writeNumber } from '../../../functions/casts/digits.ts';
import { code } from '../../../functions/casts/index.ts';
import { formatDate } from '../../../functions/time/iso-text.ts';
import { arena, kernels, VIEW_BYTES } from '../../../memory/index.ts';
import { bytesEqual, copyBytes, loadText, type TextValue } from '../../../values/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  I32,
  I64,
  i32,
  type Local,
  routine,
  V128,
} from '../../../wasm/index.ts';

/** Offsets in the record of the dialect. Each of the first four is 16 copies of a byte that calls for quotes. */
export const DIALECT = {
  delimiters: 0,
  quotes: 16,
  escapes: 32,
  comments: 48,
  hasQuote: 64,
  nullBytes: 68,
  nullWord: 72,
};
/** Offsets in a column's entry. `after` is the delimiter or the line end. */
export const COLUMN = {
  data: 0,
  nulls: 4,
  after: 8,
  afterBytes: 12,
  kind: 13,
  width: 14,
  isQuoted: 15,
  scale: 16,
  leastDigits: 17,
};
export const COLUMN_BYTES = 20;
export const KINDS = { text: 0, number: 1, date: 2 };

const BYTE_ORDER_MARK = 0xbfbbef;

const writeFarDate = hostRoutine('writeFarDate', [I32, I64], [I32], (at, days) => {
  const text = formatDate(Number(days));
  return (
    at +
    arena()
      .slice(at >>> 0, text.length)
      .write(text, 'latin1')
  );
});

/** Tells where the text ends. */
const writeQuoted = routine('writeQuoted', [I32, I32, I32, I32], [I32], (f, dialect, at, from, length) => {
  const [quotes, escapes] = [DIALECT.quotes, DIALECT.escapes].map((offset) =>
    f.let(dialect.loadV128(offset)),
  );
  const put = (byte: I32): void => {
    f.store8(at, byte);
    at.set(at.add(1));
  };
  const end = f.let(from.add(length));
  put(dialect.loadU8(DIALECT.quotes));
  f.while(from.ltU(end), () => {
    const bytes = f.let(from.loadV128());
    f.storeV128(at, bytes);
    const plain = f.let(bytes.eq(1, quotes).or(bytes.eq(1, escapes)).bitmask(1).or(0x10000).ctz());
    f.if(plain.gtU(end.sub(from)), () => plain.set(end.sub(from)));
    at.set(at.add(plain));
    from.set(from.add(plain));
    f.if(plain.ltU(16).and(from.ltU(end)), () => {
      put(dialect.loadU8(DIALECT.escapes));
      put(from.loadU8());
      from.set(from.add(1));
    });
  });
  put(dialect.loadU8(DIALECT.quotes));
  return [at];
});

/** Copies the text as it is, and tells whether any of its bytes calls for quotes. */
function copyLookingForMarks(f: FunctionBuilder, dialect: I32, at: I32, { pointer, length }: TextValue): I32 {
  const marks = [
    ...[DIALECT.delimiters, DIALECT.quotes, DIALECT.escapes, DIALECT.comments].map((of) =>
      dialect.loadV128(of),
    ),
    ...['\n', '\r'].map((mark) => V128.splat(1, code(mark))),
  ].map((mark) => f.onEntry(mark));
  const found = f.let(i32(0));
  const step = (done: I32): void => {
    const bytes = f.let(pointer.add(done).loadV128());
    f.storeV128(at.add(done), bytes);
    const hits = marks.map((mark) => bytes.eq(1, mark)).reduce((a, b) => a.or(b));
    const first = f.let(hits.bitmask(1).ctz());
    found.set(found.or(first.ltU(16).and(done.add(first).ltU(length))));
  };
  f.for(0, length, step, 16);
  return found;
}

/** A reader may take an empty text for NULL, spaces for padding, and a byte order mark for that of the file. */
function hasFragileEnds(f: FunctionBuilder, { pointer, length }: TextValue): I32 {
  const isBlank = (byte: I32): I32 => byte.eq(code(' ')).or(byte.eq(code('\t')));
  const [first, last] = [f.let(pointer.loadU8()), f.let(pointer.add(length).sub(1).loadU8())];
  return length
    .isZero()
    .or(isBlank(first))
    .or(isBlank(last))
    .or(pointer.loadI32().and(0xffffff).eq(BYTE_ORDER_MARK));
}

function emitText(f: FunctionBuilder, dialect: I32, column: I32, view: I32, at: Local<I32>): void {
  const text = loadText(f, view, true);
  const { pointer, length } = text;
  const needsQuotes = f.let(copyLookingForMarks(f, dialect, at, text));
  f.if(length.eq(f.onEntry(dialect.loadI32(DIALECT.nullBytes))), () =>
    needsQuotes.set(needsQuotes.or(bytesEqual(f, pointer, dialect.add(DIALECT.nullWord), length))),
  );
  const hasQuote = f.onEntry(dialect.loadI32(DIALECT.hasQuote));
  f.if(
    needsQuotes.or(hasFragileEnds(f, text).or(column.loadU8(COLUMN.isQuoted)).and(hasQuote)),
    () => {
      f.if(hasQuote.isZero(), () => f.return(at, view));
      at.set(f.call(writeQuoted, dialect, at, pointer, length)[0]);
    },
    () => at.set(at.add(length)),
  );
}

function emitValue(f: FunctionBuilder, dialect: I32, column: I32, row: I32, at: Local<I32>): void {
  const [kind, data] = [f.let(column.loadU8(COLUMN.kind)), f.let(column.loadI32(COLUMN.data))];
  const exact = (): void => {
    const width = f.let(column.loadU8(COLUMN.width));
    const spareBits = f.let(i32(64).sub(width.shl(3)).toI64U());
    const value = f.let(data.add(row.mul(width)).loadI64().shl(spareBits).shr(spareBits));
    const [scale, leastDigits] = [column.loadU8(COLUMN.scale), column.loadU8(COLUMN.leastDigits)];
    const date = (): void =>
      f.if(
        value.sub(FOUR_DIGIT_DAYS.min).leU(FOUR_DIGIT_DAYS.max - FOUR_DIGIT_DAYS.min),
        () => at.set(f.call(writeDate, at, value)[0]),
        () => at.set(f.call(writeFarDate, at, value)[0]),
      );
    f.if(kind.eq(KINDS.date), date, () => at.set(f.call(writeNumber, at, value, scale, leastDigits)[0]));
  };
  f.if(kind.eq(KINDS.text), () => emitText(f, dialect, column, f.let(data.at(row, VIEW_BYTES)), at), exact);
}

export const csvKernels = kernels(() => ({
  /** Gives where the lines end, and the view of a text that cannot do without quotes, or 0. */
  writeLines: routine(
    'writeLines',
    [I32, I32, I32, I32, I32],
    [I32, I32],
    (f, dialect, table, tableEnd, rows, at) => {
      const nullBytes = f.let(dialect.loadI32(DIALECT.nullBytes));
      const emitNull = (): void => {
        copyBytes(f, at, dialect.add(DIALECT.nullWord), nullBytes);
        at.set(at.add(nullBytes));
      };
      f.for(0, rows, (row) => {
        const cell = (column: I32): void => {
          // A vector without flags has them at address 0, where the arena keeps zeros.
          const isNull = column.loadI32(COLUMN.nulls).add(row).loadU8();
          f.if(isNull, emitNull, () => emitValue(f, dialect, column, row, at));
          f.store32(at, column.loadI32(COLUMN.after));
          at.set(at.add(column.loadU8(COLUMN.afterBytes)));
        };
        f.for(table, tableEnd, cell, COLUMN_BYTES);
      });
      return [at, i32(0)];
    },
  ),
}));
