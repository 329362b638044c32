/** Kernels that turn one field of each row into a vector. A cell that they cannot read is left to `spelling.ts`. */
import { isNumeric, type SqlType, sameType, typeName, VARCHAR } from '../../../planner/index.ts';
import { code, repeated, type Span, scanText, scanWallClock } from '../../functions/casts/index.ts';
import { emitAllocate, INLINE_BYTES, kernels, shapeOfType, widthOf } from '../../memory/index.ts';
import { bytesEqual, viewWords } from '../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  type I64,
  i32,
  i64,
  type Label,
  type Local,
  routine,
  select,
  V128,
  type Width,
} from '../../wasm/index.ts';
import type { CellFormat } from './description.ts';
import { RESPELT_BYTES, respellNumber, respellTime } from './respell.ts';
import { SPACE } from './mark.ts';
import { ROW_BYTES } from './split.ts';

/** The 32-bit words of the record that tells a kernel about its column. */
export const JOB = {
  field: 0,
  data: 4,
  nulls: 8,
  /** Set by the kernel. */
  nullCount: 12,
  heap: 16,
  quote: 20,
  escape: 24,
  padded: 28,
  /** Text beyond ASCII must be transcoded. */
  transcodes: 32,
  quotedNulls: 36,
  /** A bit for each length, modulo 32, that a word for NULL has. */
  nullLengths: 40,
  /** Set by the kernel: the address of the last word for NULL that it met. */
  nullWordMet: 44,
  /** Room for one cell, rewritten. */
  respelt: 48,
  /** Each word is a length and its bytes. A negative length ends the list. */
  nullWords: 48 + RESPELT_BYTES,
} as const;

/** From here on a double cannot tell hundredths apart for long, so an inferred one is looked at closely. */
export const LARGE_DOUBLE = 1e13;

/** No double needs more to be told from the next, so a number that has more was never one. */
export const DOUBLE_DIGITS = 17;

const THROUGH_MICROS = '2000-01-01 00:00:00.000000'.length;

interface Cell extends Span {
  readonly pointer: Local<I32>;
  readonly length: Local<I32>;
  readonly isQuoted: I32;
}

function contains(f: FunctionBuilder, { pointer, length }: Span, test: (bytes: V128) => V128): I32 {
  const found = f.let(i32(0));
  const search = (at: I32): void => {
    const within = f.let(test(pointer.add(at).loadV128()).bitmask(1).or(0x10000).ctz());
    found.set(found.or(within.ltU(16).and(at.add(within).ltU(length))));
  };
  f.for(0, length, search, 16);
  return found;
}

const unescape = routine('unescapeCsv', [I32, I32, I32], [I32, I32], (f, job, pointer, length) => {
  const [quote, escape] = [f.let(job.loadI32(JOB.quote)), f.let(job.loadI32(JOB.escape))];
  const copy = emitAllocate(f, f.let(job.loadI32(JOB.heap)), length);
  const [at, written] = [f.let(i32(0)), f.let(i32(0))];
  f.while(at.ltU(length), () => {
    const next = f.let(pointer.add(at).loadU8(1));
    at.set(
      at.add(
        pointer
          .add(at)
          .loadU8()
          .eq(escape)
          .and(next.eq(quote).or(next.eq(escape))),
      ),
    );
    f.store8(copy.add(written), pointer.add(at).loadU8());
    at.set(at.add(1));
    written.set(written.add(1));
  });
  return [copy, written];
});

/** A field without its quotes, and without the spaces around it where `trims`. */
function cellAt(f: FunctionBuilder, job: I32, bound: I32, trims: I32): Cell {
  const quote = f.onEntry(job.loadI32(JOB.quote));
  const pointer = f.let(bound.loadI32().add(1));
  const end = f.let(bound.loadI32(4));
  const length = f.let(end.sub(pointer));
  const isQuoted = f.let(i32(0));
  const first = f.let(pointer.loadU8());
  f.if(first.eq(quote).or(first.eq(SPACE)).or(end.sub(1).loadU8().eq(SPACE)), () => {
    const start = f.let(pointer);
    f.while(start.loadU8().eq(SPACE).and(start.ltU(end)), () => start.set(start.add(1)));
    f.while(end.sub(1).loadU8().eq(SPACE).and(start.ltU(end)), () => end.set(end.sub(1)));
    isQuoted.set(start.loadU8().eq(quote).and(end.sub(1).loadU8().eq(quote)).and(end.sub(start).geU(2)));
    f.if(isQuoted.or(trims), () => {
      pointer.set(start.add(isQuoted));
      length.set(end.sub(isQuoted).sub(pointer));
    });
  });
  return { pointer, length, isQuoted };
}

function textAt(f: FunctionBuilder, job: I32, bound: I32): Cell {
  const cell = cellAt(f, job, bound, f.onEntry(job.loadI32(JOB.padded)));
  f.if(cell.isQuoted, () => {
    const escapes = f.onEntry(V128.splat(1, job.loadI32(JOB.escape)));
    f.if(
      contains(f, cell, (bytes) => bytes.eq(1, escapes)),
      () => {
        const [pointer, length] = f.call(unescape, job, cell.pointer, cell.length);
        cell.pointer.set(pointer);
        cell.length.set(length);
      },
    );
  });
  return cell;
}

/** Jumps if the cell is one of the words for NULL, which the empty word is not among. */
function onNullWord(f: FunctionBuilder, job: I32, { pointer, length }: Span, isNull: Label): void {
  f.if(f.onEntry(job.loadI32(JOB.nullLengths)).shrU(length).and(1), () => {
    const word = f.let(job.add(JOB.nullWords));
    f.while(word.loadI32().ge(0), () => {
      f.if(word.loadI32().eq(length).and(length.ne(0)), () =>
        f.if(bytesEqual(f, word.add(4), pointer, length), () => {
          f.store32(job, word, JOB.nullWordMet);
          isNull.jump();
        }),
      );
      word.set(word.add(word.loadI32()).add(4));
    });
  });
}

/** Stores one cell at `target`, or jumps. */
type CellWriter = (
  f: FunctionBuilder,
  job: I32,
  bound: I32,
  target: I32,
  exits: { miss: Label; isNull: Label },
) => void;

/** Of a blob it settles only whether it is NULL. */
function textWriter(emptyIsNull: boolean, isBlob: boolean): CellWriter {
  return (f, job, bound, target, { miss, isNull }) => {
    const cell = textAt(f, job, bound);
    const quotesProtect = f.onEntry(job.loadI32(JOB.quotedNulls).isZero());
    f.if(cell.isQuoted.and(quotesProtect).isZero(), () => {
      if (emptyIsNull) isNull.jumpIf(cell.length.isZero());
      onNullWord(f, job, cell, isNull);
    });
    if (isBlob) return miss.jump();
    f.if(f.onEntry(job.loadI32(JOB.transcodes)), () => miss.jumpIf(contains(f, cell, (bytes) => bytes)));
    const { head, tail } = viewWords(f, { kind: 'text', pinned: false, ...cell });
    f.store64(target, head);
    f.store64(target, select(cell.length.gtU(INLINE_BYTES), cell.pointer.toI64U().shl(32), tail), 8);
  };
}

/** Such as `-999`. Other words for NULL need only be looked for in a cell that is no value. */
function hasValueAsNull({ type, nullWords }: CellFormat): boolean {
  return nullWords.some((word) => (type.kind === 'boolean' ? /^(t|f|true|false|yes|no)$/i : /\d/).test(word));
}

function valueWriter(format: CellFormat, width: number): CellWriter {
  return (f, job, bound, target, { miss, isNull }) => {
    const cell = cellAt(f, job, bound, i32(1));
    (format.nullWords.length > 0 ? isNull : miss).jumpIf(cell.length.isZero());
    if (hasValueAsNull(format)) onNullWord(f, job, cell, isNull);
    const word = f.let(i64(0));
    f.block((scanned) => {
      f.block((notValue) => {
        const text = respell(f, cell, format, job.add(JOB.respelt), notValue);
        word.set(
          needsOffset(format) ? scanInstant(f, text, notValue) : scanText(f, text, format.type, notValue),
        );
        if (format.inferred) notValue.jumpIf(mayLoseData(f, text, format.type, word));
        scanned.jump();
      });
      onNullWord(f, job, cell, isNull);
      miss.jump();
    });
    f.storeLow(Math.min(width, 8) as Width, target, word);
    if (width === 16) f.store64(target, word.shr(63), 8);
  };
}

/** The rules of a time zone are left to JavaScript. */
function needsOffset({ type, timeZone }: CellFormat): boolean {
  return type.kind === 'timestamp' && type.zoned && timeZone !== undefined;
}

function scanInstant(f: FunctionBuilder, text: Span, miss: Label): I64 {
  const { micros, hasOffset } = scanWallClock(f, text, true, miss);
  miss.jumpIf(hasOffset.isZero());
  return micros;
}

function respell(f: FunctionBuilder, cell: Span, format: CellFormat, target: I32, miss: Label): Span {
  const { type, decimalComma, thousands, timeFormat } = format;
  if (timeFormat !== undefined) return respellTime(f, cell, format, f.let(target), miss);
  return isNumeric(type) && (decimalComma || thousands)
    ? respellNumber(f, cell, format, f.let(target), miss)
    : cell;
}

/** Leading zeros, digits beyond a double's or a microsecond, or a zone. */
function mayLoseData(f: FunctionBuilder, { pointer, length }: Span, type: SqlType, word: I64): I32 {
  if (type.kind === 'timestamp') {
    const isDigit = (at: number): I32 => pointer.loadU8(at).sub(code('0')).leU(9);
    const isTooFine = length
      .gtU(THROUGH_MICROS)
      .and(isDigit(THROUGH_MICROS - 1))
      .and(isDigit(THROUGH_MICROS));
    if (type.zoned) return isTooFine;
    const isSign = (back: number): I32 =>
      pointer
        .add(length)
        .sub(back)
        .loadU8()
        .sub(code('+'))
        .leU(code('-') - code('+'));
    const endsInZ = pointer.add(length).sub(1).loadU8().eq(code('Z'));
    const hasZone = endsInZ.or(isSign('+01'.length)).or(isSign('+01:00'.length));
    return isTooFine.or(length.gtU('2000-01-01'.length).and(hasZone));
  }
  if (type.kind === 'time') return length.ltU('00:00:00'.length).or(length.gtU('00:00:00.000000'.length));
  if (!isNumeric(type)) return i32(0);
  const digits = f.let(pointer.add(pointer.loadU8().eq(code('-'))));
  const leadingZero = digits
    .loadU8()
    .eq(code('0'))
    .and(digits.loadU8(1).sub(code('0')).leU(9));
  if (type.kind !== 'float') return leadingZero;
  return f
    .let(leadingZero.or(word.bitsAsF64().abs().ge(LARGE_DOUBLE)))
    .or(hasTooManyDigits(f, { pointer, length }));
}

/** Zeros at either end do not count, nor does a number with an exponent. */
function hasTooManyDigits(f: FunctionBuilder, text: Span): I32 {
  const isTooLong = f.let(i32(0));
  f.if(text.length.gtU(DOUBLE_DIGITS + 1), () => {
    const [start, end] = [f.let(text.pointer), f.let(text.pointer.add(text.length))];
    const points = f.let(i32(1));
    // The sign and the point come before the digits in ASCII.
    f.while(start.loadU8().leU(code('0')).and(start.ltU(end)), () => {
      points.set(points.sub(start.loadU8().eq(code('.'))));
      start.set(start.add(1));
    });
    f.while(end.sub(1).loadU8().eq(code('0')).and(start.ltU(end)), () => end.set(end.sub(1)));
    f.if(end.sub(start).sub(points).gt(DOUBLE_DIGITS), () =>
      isTooLong.set(
        contains(f, text, (bytes) => bytes.or(repeated(0x20)).eq(1, repeated(code('e')))).isZero(),
      ),
    );
  });
  return isTooLong;
}

/** Converts rows from `from`, and gives the first that it could not, or `count`. */
function compile(name: string, width: number, write: CellWriter): Converter {
  const convert = routine(name, [I32, I32, I32, I32], [I32], (f, job, rows, from, count) => {
    const [field, data, nulls] = [JOB.field, JOB.data, JOB.nulls].map((word) => f.let(job.loadI32(word)));
    const row = f.let(from);
    f.while(row.ltU(count), (miss) => {
      const bound = f.let(rows.at(row, ROW_BYTES).loadI32().at(field, 4));
      const target = f.let(data.at(row, width));
      f.block((done) => {
        f.block((isNull) => {
          isNull.jumpIf(field.geU(rows.at(row, ROW_BYTES).loadI32(4)));
          write(f, job, bound, target, { miss, isNull });
          done.jump();
        });
        if (width === 16) f.storeV128(target, repeated(0));
        else f.storeLow(width as Width, target, i64(0));
        f.store8(nulls.add(row), 1);
        f.store32(job, job.loadI32(JOB.nullCount).add(1), JOB.nullCount);
      });
      row.set(row.add(1));
    });
    return [row];
  });
  return kernels(() => ({ convert }))().convert;
}

export type Converter = (job: number, rows: number, from: number, count: number) => number;

const converters = new Map<string, Converter>();

export function converterFor(format: CellFormat): Converter {
  const { type, inferred, decimalComma = false, thousands, timeFormat, nullWords } = format;
  const emptyIsNull = nullWords.includes('');
  const isText = sameType(type, VARCHAR) || type.kind === 'blob';
  const traits = isText
    ? [emptyIsNull]
    : [
        inferred,
        nullWords.length > 0,
        hasValueAsNull(format),
        needsOffset(format),
        decimalComma,
        thousands,
        timeFormat,
      ];
  const name = `convertCsv ${typeName(type)} ${JSON.stringify(traits)}`;
  const width = widthOf(shapeOfType(type, true));
  const converter =
    converters.get(name) ??
    compile(name, width, isText ? textWriter(emptyIsNull, type.kind === 'blob') : valueWriter(format, width));
  converters.set(name, converter);
  return converter;
}

/** Leaves the address and the length of one cell's text at `result`. */
export const cellKernels = kernels(() => ({
  locate: routine('locateCsvCell', [I32, I32, I32], [], (f, job, bound, result) => {
    const { pointer, length } = textAt(f, job, bound);
    f.store32(result, pointer);
    f.store32(result, length, 4);
  }),
}));
