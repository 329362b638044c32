/** Generated code between a UUID and its usual text. */
import { type Emitter, type ExactValue, highOf } from '../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, i64, type Label, routine, select } from '../../wasm/index.ts';
import { code, type Span } from './scan-number.ts';

const UUID_BYTES = 36;
const TOP_BIT = -(2n ** 63n);
const HYPHENS = [8, 13, 18, 23].reduce((bits, position) => bits | (1n << BigInt(position)), 0n);

function isHyphenAt(position: I32): I32 {
  return i64(HYPHENS).shrU(position.toI64U()).toI32().and(1);
}

/** Gives the low and the high word. Any other spelling jumps to `miss`. */
export function scanUuid(f: FunctionBuilder, { pointer, length }: Span, miss: Label): [I64, I64] {
  miss.jumpIf(length.ne(UUID_BYTES));
  const [low, high] = [f.let(i64(0)), f.let(i64(0))];
  f.for(0, UUID_BYTES, (position) => {
    const byte = f.let(pointer.add(position).loadU8());
    const takeDigit = (): void => {
      const [digit, letter] = [f.let(byte.sub(code('0'))), f.let(byte.or(0x20).sub(code('a')))];
      miss.jumpIf(digit.geU(10).and(letter.geU(6)));
      high.set(high.shl(4).or(low.shrU(60)));
      low.set(low.shl(4).or(select(digit.ltU(10), digit, letter.add(10)).toI64U()));
    };
    f.if(isHyphenAt(position), () => miss.jumpIf(byte.ne(code('-'))), takeDigit);
  });
  return [low, high.xor(TOP_BIT)];
}

const writeUuid = routine('writeUuid', [I32, I64, I64], [], (f, pointer, low, high) => {
  f.for(0, UUID_BYTES, (position) => {
    const putDigit = (): void => {
      const digit = f.let(high.shrU(60).toI32());
      f.store8(pointer.add(position), digit.add(select(digit.ltU(10), i32(code('0')), i32(code('a') - 10))));
      high.set(high.shl(4).or(low.shrU(60)));
      low.set(low.shl(4));
    };
    f.if(isHyphenAt(position), () => f.store8(pointer.add(position), code('-')), putDigit);
  });
});

export function uuidText(e: Emitter, value: ExactValue): Span {
  const length = i32(UUID_BYTES);
  const pointer = e.allocate(length);
  e.f.call(writeUuid, pointer, value.low, highOf(value).xor(TOP_BIT));
  return { pointer, length };
}
