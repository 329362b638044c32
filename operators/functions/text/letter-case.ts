/** Upper and lower case. One code point always maps to one, whatever stands beside it. */
import { type Emitter, loadPadded, type TextValue } from '../../values/index.ts';
import {
  type FunctionBuilder,
  hostRoutine,
  I32,
  i32,
  type Local,
  routine,
  select,
} from '../../wasm/index.ts';
import { allocateText } from '../bytes-builder.ts';
import { repeated } from '../casts/scan-number.ts';
import { characterBytes, endOf } from './strings.ts';

export type LetterCase = 'upper' | 'lower';

const CASE_BIT = 0x20;
const SHARP_S = 0xdf;
const CAPITAL_SHARP_S = 0x1e9e;

/** JavaScript expands some letters to several, where Unicode also has a simple mapping. */
function simpleUpper(point: number): number {
  const [first, ...rest] = Array.from(String.fromCodePoint(point).toUpperCase());
  if (rest.length === 0) return first.codePointAt(0) ?? point;
  if (point === SHARP_S) return CAPITAL_SHARP_S;
  // A Greek letter with an iota below has its capital 8 or 9 places on.
  return [point + 8, point + 9].find((capital) => simpleLower(capital) === point) ?? point;
}

function simpleLower(point: number): number {
  return String.fromCodePoint(point).toLowerCase().codePointAt(0) ?? point;
}

export function lowerText(text: string): string {
  return Array.from(text, (letter) => String.fromCodePoint(simpleLower(letter.codePointAt(0) ?? 0))).join('');
}

/** A word is a run of letters and digits. */
export function capitalize(text: string): string {
  return lowerText(text).replaceAll(/(?<![\p{L}\p{M}\p{N}])\p{L}/gu, (letter) =>
    String.fromCodePoint(simpleUpper(letter.codePointAt(0) ?? 0)),
  );
}

const mappings = [new Map<number, number>(), new Map<number, number>()];

/** Takes and gives the UTF-8 bytes of one code point, packed with the first lowest. */
const mapLetter = hostRoutine('mapLetter', [I32, I32], [I32], (packed, toUpper) => {
  let mapped = mappings[toUpper].get(packed);
  if (mapped === undefined) {
    const bytes = Buffer.alloc(4);
    bytes.writeInt32LE(packed);
    const point = bytes.toString().codePointAt(0) ?? 0;
    bytes.fill(0).write(String.fromCodePoint(toUpper ? simpleUpper(point) : simpleLower(point)));
    mapped = bytes.readInt32LE();
    mappings[toUpper].set(packed, mapped);
  }
  return mapped;
});

function firstLetterToChange(toUpper: boolean): number {
  return (toUpper ? 'a' : 'A').charCodeAt(0);
}

function mapOneLetter(f: FunctionBuilder, at: Local<I32>, target: Local<I32>, toUpper: I32): void {
  const byte = f.let(at.loadU8());
  f.if(
    // Bytes that UTF-8 never uses pass through: they are the wildcards of a LIKE pattern.
    byte.ltU(0x80).or(byte.geU(0xf8)),
    () => {
      const first = select(toUpper, i32(firstLetterToChange(true)), i32(firstLetterToChange(false)));
      f.store8(target, byte.xor(byte.sub(first).ltU(26).mul(CASE_BIT)));
      at.set(at.add(1));
      target.set(target.add(1));
    },
    () => {
      const bytes = f.let(characterBytes(at));
      const packed = at.loadI32().and(i32(-1).shrU(i32(32).sub(bytes.shl(3))));
      f.store32(target, f.call(mapLetter, packed, toUpper)[0]);
      at.set(at.add(bytes));
      target.set(target.add(characterBytes(target)));
    },
  );
}

/** Gives the end of what it wrote. */
const mapAnyText = routine('mapAnyText', [I32, I32, I32, I32], [I32], (f, at, end, target, toUpper) => {
  f.while(at.ltU(end), () => mapOneLetter(f, at, target, toUpper));
  return [target];
});

export function changeCase(e: Emitter, text: TextValue, to: LetterCase): TextValue {
  const { f } = e;
  const first = firstLetterToChange(to === 'upper');
  const pointer = f.let(e.allocate(text.length));
  const length = f.let(text.length);
  const notAscii = f.let(i32(0));
  const mapAscii = (offset: I32): void => {
    const left = text.length.sub(offset);
    const bytes = f.let(loadPadded(text.pointer.add(offset), select(left.ltU(16), left, i32(16))));
    const isLetter = bytes.gt(1, repeated(first - 1)).and(bytes.lt(1, repeated(first + 26)));
    f.storeV128(pointer.add(offset), bytes.xor(isLetter.and(repeated(CASE_BIT))));
    notAscii.set(notAscii.or(bytes.bitmask(1)));
  };
  f.for(0, text.length, mapAscii, 16);
  f.if(notAscii, () => {
    // At worst, letters of two bytes become letters of three.
    pointer.set(allocateText(e, text.length.add(text.length.shrU(1)).toI64U()).pointer);
    const [end] = f.call(mapAnyText, text.pointer, endOf(text), pointer, i32(to === 'upper' ? 1 : 0));
    length.set(end.sub(pointer));
  });
  return { kind: 'text', pointer, length, pinned: false };
}
