/** Writes rows as objects. Every value arrives as text: either a string to quote, or JSON to copy. */
import { code } from '../../../functions/casts/index.ts';
import { kernels, VIEW_BYTES } from '../../../memory/index.ts';
import { copyBytes, loadText } from '../../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, routine, select, V128 } from '../../../wasm/index.ts';

/** Offsets in a column's entry. Its lead is all that comes between the value before and its own. */
export const COLUMN = { data: 0, nulls: 4, lead: 8, leadBytes: 12, isString: 16 };
export const COLUMN_BYTES = 20;

const LONGEST_ESCAPE = '\\u0000'.length;
const word = (text: string): number => Buffer.from(text).readInt32LE();

/** Looks a number below 16 up in a text. Any other gives 0. */
function byteOf(text: string, index: I32): I32 {
  const lanes = V128.ofBytes([...Buffer.from(text.padEnd(16, '\0'))]);
  return lanes.swizzle(V128.splat(1, index)).lane32(0).and(0xff);
}

/** A bit for each of the next 16 bytes that needs an escape, and lies before the end. */
function escapedAmong(f: FunctionBuilder, bytes: V128, left: I32): I32 {
  const isControl = bytes.and(V128.splat(1, 0xe0)).eq(1, V128.splat(1, 0));
  const [isQuote, isBackslash] = ['"', '\\'].map((mark) => bytes.eq(1, V128.splat(1, code(mark))));
  const within = select(left.ltU(16), i32(1).shl(left).sub(1), i32(0xffff));
  return f.let(isControl.or(isQuote).or(isBackslash).bitmask(1).and(within));
}

const writeEscape = routine('writeEscape', [I32, I32], [I32], (f, at, byte) => {
  const letter = f.let(select(byte.geU(0x20), byte, byteOf('\0\0\0\0\0\0\0\0btn\0fr', byte)));
  f.store32(at, word('\\u00'));
  f.if(letter, () => {
    f.store8(at, letter, 1);
    f.return(at.add(2));
  });
  f.store8(at, byte.shrU(4).add(code('0')), 4);
  f.store8(at, byteOf('0123456789ABCDEF', byte.and(15)), 5);
  return [at.add(LONGEST_ESCAPE)];
});

const writeString = routine('writeString', [I32, I32, I32], [I32], (f, at, from, length) => {
  const end = f.let(from.add(length));
  f.store8(at, code('"'));
  at.set(at.add(1));
  f.while(from.ltU(end), () => {
    const [bytes, left] = [f.let(from.loadV128()), f.let(end.sub(from))];
    const escaped = escapedAmong(f, bytes, left);
    const plain = f.let(select(escaped, escaped.ctz(), select(left.ltU(16), left, i32(16))));
    f.storeV128(at, bytes);
    at.set(at.add(plain));
    from.set(from.add(plain));
    f.if(escaped, () => {
      at.set(f.call(writeEscape, at, from.loadU8())[0]);
      from.set(from.add(1));
    });
  });
  f.store8(at, code('"'));
  return [at.add(1)];
});

export const jsonOutputKernels = kernels(() => ({
  /** No fewer bytes than the column's texts take once they are escaped. */
  measure: routine('measure', [I32, I32], [I64], (f, column, rows) => {
    const total = f.let(i64(0));
    const measure = (row: I32): void => {
      const { pointer, length } = loadText(f, column.loadI32(COLUMN.data).at(row, VIEW_BYTES), true);
      const escapes = f.let(i32(0));
      const count = (done: I32): void =>
        escapes.set(
          escapes.add(escapedAmong(f, f.let(pointer.add(done).loadV128()), length.sub(done)).popcnt()),
        );
      f.if(column.loadI32(COLUMN.isString), () => f.for(0, length, count, 16));
      total.set(total.add(length.toI64U()).add(escapes.toI64U().mul(LONGEST_ESCAPE - 1)));
    };
    f.for(0, rows, (row) => f.if(isNullIn(column, row).isZero(), () => measure(row)));
    return [total];
  }),

  /** The entry at `tableEnd` has only a lead, which ends a row. Tells where the rows end. */
  writeObjects: routine('writeObjects', [I32, I32, I32, I32], [I32], (f, table, tableEnd, rows, at) => {
    const append = (from: I32, length: I32): void => {
      copyBytes(f, at, from, length);
      at.set(at.add(length));
    };
    const lead = (column: I32): void =>
      append(f.let(column.loadI32(COLUMN.lead)), f.let(column.loadI32(COLUMN.leadBytes)));
    const emitNull = (): void => {
      f.store32(at, word('null'));
      at.set(at.add(4));
    };
    const emitValue = (column: I32, row: I32): void => {
      const { pointer, length } = loadText(f, column.loadI32(COLUMN.data).at(row, VIEW_BYTES), true);
      f.if(
        column.loadI32(COLUMN.isString),
        () => at.set(f.call(writeString, at, pointer, length)[0]),
        () => append(pointer, length),
      );
    };
    f.for(0, rows, (row) => {
      const member = (column: I32): void => {
        lead(column);
        f.if(isNullIn(column, row), emitNull, () => emitValue(column, row));
      };
      f.for(table, tableEnd, member, COLUMN_BYTES);
      lead(tableEnd);
    });
    return [at];
  }),
}));

/** A vector without flags has them at address 0, where the arena keeps zeros. */
function isNullIn(column: I32, row: I32): I32 {
  return column.loadI32(COLUMN.nulls).add(row).loadU8();
}
