/**
 * Generated code that rewrites a local spelling as the one that CAST reads, as `spelling.ts` does more slowly.
 * Each function writes at `target`, leaves it to the scanner to check the result, and jumps on what is unusual.
 */
import { code, type Span } from '../../functions/casts/index.ts';
import {
  type FunctionBuilder,
  type I32,
  i32,
  i64,
  type Label,
  type Local,
  select,
} from '../../wasm/index.ts';
import type { CellFormat } from './description.ts';

/** The room needed at `target`. */
export const RESPELT_BYTES = 32;

const GROUP_DIGITS = 3;

function isDigit(byte: I32): I32 {
  return byte.sub(code('0')).leU(9);
}

/** `-1.234,5` becomes `-1234.5`. */
export function respellNumber(
  f: FunctionBuilder,
  cell: Span,
  format: CellFormat,
  target: I32,
  miss: Label,
): Span {
  const [point, group] = format.decimalComma ? [',', '.'] : ['.', ','];
  const text = new Cursor(f, cell, miss);
  const written = f.let(i32(0));
  const copy = (byte = text.peek()): void => {
    f.store8(target.add(written), byte);
    written.set(written.add(1));
    text.skip();
  };
  const copyDigits = (): I32 => {
    const start = f.let(written);
    f.while(isDigit(text.peek()), () => copy());
    return written.sub(start);
  };
  miss.jumpIf(cell.length.geU(RESPELT_BYTES));
  f.if(text.sees('-'), copy);
  const startsWithZero = f.let(text.sees('0'));
  const leading = f.let(copyDigits());
  if (format.thousands?.includes(group)) {
    f.while(text.sees(group), () => {
      text.skip();
      miss.jumpIf(copyDigits().ne(GROUP_DIGITS).or(leading.sub(1).geU(GROUP_DIGITS)).or(startsWithZero));
    });
  }
  f.if(text.sees(point), () => {
    copy(i32(code('.')));
    copyDigits();
  });
  text.expectEnd();
  // What follows the text is looked at, and must not pass for a digit.
  f.store8(target.add(written), 0);
  return { pointer: target, length: written };
}

/** Where each part goes in `0000-00-00 00:00:00`, with its fewest and most digits. */
const PARTS: Partial<Record<string, readonly [number, number, number]>> = {
  Y: [0, 4, 4],
  m: [5, 1, 2],
  d: [8, 1, 2],
  H: [11, 1, 2],
  I: [11, 1, 2],
  M: [14, 2, 2],
  S: [17, 2, 2],
};
const HOUR = 11;
const DEFAULT_TIME = '1900-01-01 00:00:00';
const DATE_BYTES = 10;

/** `3/4/2024 1:05 PM` becomes `2024-03-04 13:05:00`. */
export function respellTime(
  f: FunctionBuilder,
  cell: Span,
  format: CellFormat,
  target: I32,
  miss: Label,
): Span {
  const { timeFormat = '', type } = format;
  const text = new Cursor(f, cell, miss);
  const template = Buffer.from(DEFAULT_TIME.padEnd(24, '\0'));
  for (const offset of [0, 8, 16]) f.store64(target, i64(template.readBigInt64LE(offset)), offset);
  const follow = (pattern: string): void => {
    for (const [token, letter] of pattern.matchAll(/%-?(.)|./gs)) {
      const part = PARTS[letter];
      if (part !== undefined) text.copyNumber(target, ...part);
      else if (letter === 'p' && /%-?[HI].*%-?p/s.test(pattern)) applyHalfOfDay(f, text, target);
      else if (letter === undefined && code(token) < 0x80) text.expect(token);
      else miss.jump();
    }
  };
  follow(timeFormat);
  const hasTime = /%-?[HIMSfp]/.test(timeFormat);
  if (type.kind === 'date' && hasTime) miss.jump();
  if (type.kind !== 'date' && !hasTime) {
    f.if(text.sees(' '), () => {
      follow(' %H:%M');
      f.if(text.sees(':'), () => follow(':%S'));
      f.if(text.sees(' '), () => {
        text.skip();
        applyHalfOfDay(f, text, target);
      });
    });
  }
  text.expectEnd();
  return { pointer: target, length: i32(type.kind === 'date' ? DATE_BYTES : DEFAULT_TIME.length) };
}

function applyHalfOfDay(f: FunctionBuilder, text: Cursor, target: I32): void {
  const isAfternoon = f.let(text.sees('P'));
  const written = f.let(
    target
      .loadU8(HOUR)
      .and(15)
      .mul(10)
      .add(target.loadU8(HOUR + 1).and(15)),
  );
  text.miss.jumpIf(isAfternoon.or(text.sees('A')).isZero().or(written.sub(1).geU(12)));
  text.skip();
  text.expect('M');
  const hour = f.let(written.remU(12).add(isAfternoon.mul(12)));
  f.store8(target, hour.divU(10).add(code('0')), HOUR);
  f.store8(target, hour.remU(10).add(code('0')), HOUR + 1);
}

/** A place in a cell. Past its end every byte reads as 0. */
class Cursor {
  private readonly at: Local<I32>;
  private readonly end: I32;

  constructor(
    private readonly f: FunctionBuilder,
    { pointer, length }: Span,
    readonly miss: Label,
  ) {
    this.at = f.let(pointer);
    this.end = f.let(pointer.add(length));
  }

  peek(): I32 {
    return select(this.at.ltU(this.end), this.at.loadU8(), i32(0));
  }

  sees(character: string): I32 {
    return this.peek().eq(code(character));
  }

  skip(): void {
    this.at.set(this.at.add(1));
  }

  expect(character: string): void {
    this.miss.jumpIf(this.sees(character).isZero());
    this.skip();
  }

  expectEnd(): void {
    this.miss.jumpIf(this.at.ne(this.end));
  }

  /** Fills `most` bytes, of which only the first may be missing. */
  copyNumber(target: I32, offset: number, fewest: number, most: number): void {
    const { f } = this;
    for (let place = 0; place < fewest; place++) {
      this.miss.jumpIf(isDigit(this.peek()).isZero());
      f.store8(target, this.at.loadU8(), offset + place);
      this.skip();
    }
    if (fewest === most) return;
    const hasSecond = f.let(isDigit(this.peek()));
    const first = f.let(this.at.sub(1).loadU8());
    f.store8(target, select(hasSecond, first, i32(code('0'))), offset);
    f.store8(target, select(hasSecond, this.at.loadU8(), first), offset + 1);
    this.at.set(this.at.add(hasSecond));
  }
}
