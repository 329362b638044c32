/**
 * Compiles a `strptime` format to code that reads text which fits it to the letter. On any other text the code
 * jumps to `miss`, for `format-reader.ts` to judge.
 */
import type { TextValue } from '../../values/index.ts';
import {
  type FunctionBuilder,
  type I32,
  type I64,
  i32,
  type Label,
  type Local,
  select,
} from '../../wasm/index.ts';
import { emitDaysFromCivil, emitDaysInMonth, MICROS_A_DAY, MICROS_A_SECOND } from './calendar.ts';
import { DEFAULT_YEAR, FRACTION_DIGITS, NUMBERS, type NumberField, PIVOT_YEAR } from './format-reader.ts';
import { abbreviated, DAY_NAMES, MONTH_NAMES, type Token } from './format-tokens.ts';

const ZERO = '0'.charCodeAt(0);
const LOWER_CASE = 0x20;
const MAX_TOKENS = 40;

export function canScan(tokens: readonly Token[]): boolean {
  const isPlain = (token: Token): boolean =>
    'literal' in token ? token.literal.length <= 16 : /[YymdHIMSgfbap]$/.test(token.specifier);
  return tokens.length <= MAX_TOKENS && tokens.every(isPlain);
}

class Cursor {
  readonly at: Local<I32>;
  readonly end: I32;

  constructor(
    private readonly f: FunctionBuilder,
    text: TextValue,
    private readonly miss: Label,
  ) {
    this.at = f.let(text.pointer);
    this.end = f.let(text.pointer.add(text.length));
  }

  literal(text: string): void {
    const bytes = Buffer.from(text);
    const start = this.advance(bytes.length);
    for (const [index, byte] of bytes.entries()) this.miss.jumpIf(start.loadU8(index).ne(byte));
  }

  /** One digit or more. A fraction is read as if zeros filled it up. */
  number(digits: number, isFraction: boolean): I32 {
    const { f, at } = this;
    const start = f.let(at);
    const value = f.let(i32(0));
    for (let place = 0; place < digits; place++) {
      const digit = f.let(at.loadU8().sub(ZERO));
      const isDigit = f.let(digit.leU(9).and(at.ltU(this.end)));
      value.set(select(isDigit, value.mul(10).add(digit), isFraction ? value.mul(10) : value));
      at.set(at.add(isDigit));
    }
    this.miss.jumpIf(at.eq(start));
    return value;
  }

  /** Which of the words, counted from 1. They have one length, of two or three letters. */
  word(words: readonly string[]): I32 {
    const { length } = words[0];
    const lowered = this.advance(length)
      .loadI32()
      .or(LOWER_CASE * 0x010101);
    const letters = this.f.let(lowered.and(256 ** length - 1));
    const found = this.f.let(i32(0));
    for (const [index, word] of words.entries()) {
      found.set(
        select(letters.eq(Buffer.from(word.toLowerCase()).readUIntLE(0, length)), i32(index + 1), found),
      );
    }
    this.miss.jumpIf(found.isZero());
    return found;
  }

  private advance(bytes: number): I32 {
    const start = this.f.let(this.at);
    this.miss.jumpIf(this.end.sub(start).ltU(bytes));
    this.at.set(start.add(bytes));
    return start;
  }
}

type Fields = Partial<Record<NumberField | 'micros' | 'half', I32>>;

function scanField(cursor: Cursor, letter: string, miss: Label): Fields {
  const [number, places] = [NUMBERS[letter], FRACTION_DIGITS[letter]];
  if (places !== undefined) return { micros: cursor.number(places, true).mul(10 ** (6 - places)) };
  if (letter === 'b') return { month: cursor.word(abbreviated(MONTH_NAMES)) };
  if (letter === 'p') return { half: cursor.word(['AM', 'PM']).sub(1) };
  if (number === undefined) {
    cursor.word(abbreviated(DAY_NAMES));
    return {};
  }
  const [field, digits, min, max] = number;
  const value = cursor.number(digits, false);
  miss.jumpIf(value.sub(min).gtU(max - min));
  return { [field]: letter === 'y' ? value.add(select(value.lt(PIVOT_YEAR), i32(2000), i32(1900))) : value };
}

/** Gives microseconds since 1970. */
export function scanFormatted(
  f: FunctionBuilder,
  text: TextValue,
  tokens: readonly Token[],
  miss: Label,
): I64 {
  const cursor = new Cursor(f, text, miss);
  const fields: Fields = {};
  for (const token of tokens) {
    if ('literal' in token) cursor.literal(token.literal);
    else Object.assign(fields, scanField(cursor, token.specifier.slice(-1), miss));
  }
  miss.jumpIf(cursor.at.ne(cursor.end));
  const { year = i32(DEFAULT_YEAR), month = i32(1), day = i32(1), half } = fields;
  const { hour = i32(0), minute = i32(0), second = i32(0), micros = i32(0) } = fields;
  miss.jumpIf(day.gtU(emitDaysInMonth(f, year, month)));
  if (half !== undefined) miss.jumpIf(hour.gtU(12));
  const hours = half === undefined ? hour : hour.remU(12).add(half.mul(12));
  const seconds = hours.mul(60).add(minute).mul(60).add(second);
  const time = seconds.toI64().mul(MICROS_A_SECOND).add(micros.toI64());
  return f.let(emitDaysFromCivil(f, { year, month, day }).mul(MICROS_A_DAY).add(time));
}
