/**
 * Finds a value in JSON text without building a tree. The scanner gives up on anything malformed or rare, such
 * as an escaped key, and leaves that to `parse.ts`: whatever it does accept is valid.
 */
import { bytesEqual, type Emitter, type TextValue } from '../../values/index.ts';
import {
  type FunctionBuilder,
  I32,
  i32,
  type Local,
  type Routine,
  routine,
  select,
  V128,
} from '../../wasm/index.ts';
import { code } from '../casts/scan-number.ts';
import { MAX_JSON_DEPTH } from './parse.ts';
import type { Path } from './path.ts';

/** No text lies at these addresses. */
export const GAVE_UP = 0;
export const MISSING = 1;

/** From here on, and below 0.000001, a number is printed with an exponent. */
const MAX_PLAIN_DIGITS = 21;

/** A place in the text, inside a routine whose results are an address and one more word. */
class Reader {
  /** Whether the text passed so far would be printed just as it is. */
  readonly isPlain: Local<I32>;

  constructor(
    private readonly f: FunctionBuilder,
    readonly at: Local<I32>,
    private readonly end: I32,
  ) {
    this.isPlain = f.let(i32(1));
  }

  /** Zero past the end. */
  byte(): I32 {
    return select(this.at.ltU(this.end), this.at.loadU8(), i32(0));
  }

  is(character: string): I32 {
    return this.byte().eq(code(character));
  }

  isAnyOf(characters: string): I32 {
    return characters.split('').reduce((found, character) => found.or(this.is(character)), i32(0));
  }

  advance(bytes: I32 | number = 1): void {
    this.at.set(this.at.add(bytes));
  }

  returnIf(condition: I32, address: I32 | number): void {
    this.f.if(condition, () => this.f.return(i32(address), this.isPlain));
  }

  expect(character: string): void {
    this.returnIf(this.is(character).isZero(), GAVE_UP);
    this.advance();
  }

  spaces(): void {
    this.f.while(this.at.loadU8().leU(code(' ')), (exit) => {
      exit.jumpIf(this.isAnyOf(' \n\t\r').isZero());
      this.isPlain.set(i32(0));
      this.advance();
    });
  }

  /** At least one. Gives their number. */
  digits(): I32 {
    const start = this.f.let(this.at);
    this.f.while(this.byte().sub(code('0')).ltU(10), () => this.advance());
    this.returnIf(this.at.eq(start), GAVE_UP);
    return this.f.let(this.at.sub(start));
  }

  number(): void {
    const { f } = this;
    const isNegative = f.let(this.is('-'));
    this.advance(isNegative);
    const isBelowOne = f.let(this.is('0'));
    const wholeDigits = this.digits();
    this.returnIf(isBelowOne.and(wholeDigits.gtU(1)), GAVE_UP);
    const isRespelled = f.let(isNegative.and(isBelowOne));
    f.if(this.is('.'), () => {
      this.advance();
      const isTiny = f.let(isBelowOne.and(this.at.loadI32().eq(0x3030_3030)));
      const hasSpareZero = this.digits()
        .gtU(1)
        .and(this.at.sub(1).loadU8().eq(code('0')));
      isRespelled.set(isTiny.or(hasSpareZero).or(wholeDigits.gtU(MAX_PLAIN_DIGITS)));
    });
    f.if(this.isAnyOf('eE'), () => {
      this.advance();
      this.advance(this.isAnyOf('+-'));
      this.digits();
      isRespelled.set(i32(1));
    });
    this.isPlain.set(this.isPlain.gtU(isRespelled));
  }

  /** Gives whether it has an escape. */
  string(): I32 {
    const { f, at } = this;
    const hasEscape = f.let(i32(0));
    this.expect('"');
    f.loop((exit, again) => {
      this.returnIf(at.geU(this.end), GAVE_UP);
      const bytes = f.let(at.loadV128());
      const isControl = bytes.and(V128.splat(1, 0xe0)).eq(1, V128.splat(1, 0));
      const [isQuote, isBackslash] = ['"', '\\'].map((mark) => bytes.eq(1, V128.splat(1, code(mark))));
      const special = f.let(isControl.or(isQuote).or(isBackslash).bitmask(1));
      this.advance(special.or(1 << 16).ctz());
      again.jumpIf(special.isZero());
      exit.jumpIf(this.is('"'));
      this.escape();
      hasEscape.set(i32(1));
    });
    this.advance();
    this.isPlain.set(this.isPlain.gtU(hasEscape));
    return hasEscape;
  }

  private escape(): void {
    this.expect('\\');
    this.f.if(
      this.isAnyOf('"\\/bfnrt'),
      () => this.advance(),
      () => {
        this.expect('u');
        const mayBeSurrogate = this.isAnyOf('dD');
        this.returnIf(mayBeSurrogate, GAVE_UP);
        this.f.for(0, 4, () => {
          const isHex = this.byte()
            .sub(code('0'))
            .ltU(10)
            .or(this.byte().or(0x20).sub(code('a')).ltU(6));
          this.returnIf(isHex.isZero(), GAVE_UP);
          this.advance();
        });
      },
    );
  }

  colon(): void {
    this.spaces();
    this.expect(':');
    this.spaces();
  }

  value(depth: I32 | number): void {
    const [after, isPlain] = this.f.call(skipValue, this.at, this.end, i32(depth));
    this.returnIf(after.eq(GAVE_UP), GAVE_UP);
    this.at.set(after);
    this.isPlain.set(this.isPlain.and(isPlain));
  }

  /** From an opening bracket to past the closing one. `item` must pass one element or member. */
  items(closing: string, item: () => void): void {
    this.advance();
    this.spaces();
    this.f.if(this.is(closing).isZero(), () =>
      this.f.loop((exit) => {
        item();
        this.spaces();
        exit.jumpIf(this.is(closing));
        this.expect(',');
        this.spaces();
      }),
    );
    this.advance();
  }
}

/** Gives the address after the value, and whether it is plain. */
const skipValue: Routine<readonly [typeof I32, typeof I32, typeof I32], readonly [typeof I32, typeof I32]> =
  routine('skipJsonValue', [I32, I32, I32], [I32, I32], (f, at, end, depth) => {
    const reader = new Reader(f, at, end);
    const first = f.let(reader.byte());
    const startingWith = (character: string, read: () => void): void =>
      f.if(first.eq(code(character)), () => {
        read();
        f.return(at, reader.isPlain);
      });
    const container = (closing: string, beforeValue?: () => void): void => {
      reader.returnIf(depth.geU(MAX_JSON_DEPTH), GAVE_UP);
      reader.items(closing, () => {
        beforeValue?.();
        reader.value(depth.add(1));
      });
    };
    startingWith('"', () => reader.string());
    startingWith('[', () => container(']'));
    startingWith('{', () =>
      container('}', () => {
        reader.string();
        reader.colon();
      }),
    );
    for (const word of ['true', 'false', 'null'])
      startingWith(word[0], () => word.split('').forEach((letter) => reader.expect(letter)));
    reader.number();
    return [at, reader.isPlain];
  });

/** Gives the address of a member or element. A negative key length or index matches nothing. */
const findChild = routine(
  'findJsonChild',
  [I32, I32, I32, I32, I32],
  [I32, I32],
  (f, at, end, key, length, index) => {
    const reader = new Reader(f, at, end);
    f.if(reader.is('{'), () => {
      reader.items('}', () => {
        const name = f.let(at.add(1));
        reader.returnIf(reader.string(), GAVE_UP);
        const isWanted = f.let(at.sub(name).sub(1).eq(length));
        f.if(isWanted, () => isWanted.set(bytesEqual(f, name, key, length)));
        reader.colon();
        reader.returnIf(isWanted, at);
        reader.value(1);
      });
      f.return(i32(MISSING), reader.isPlain);
    });
    f.if(reader.is('['), () =>
      reader.items(']', () => {
        reader.returnIf(index.isZero(), at);
        index.set(index.sub(1));
        reader.value(1);
      }),
    );
    return [i32(MISSING), reader.isPlain];
  },
);

/** Gives the address of the document's value. With `checks`, it reads the whole text first. */
const findRoot = routine('findJsonRoot', [I32, I32, I32], [I32, I32], (f, at, end, checks) => {
  const reader = new Reader(f, at, end);
  reader.spaces();
  const root = f.let(at);
  f.if(checks, () => {
    reader.value(0);
    reader.spaces();
    reader.returnIf(at.ne(end), GAVE_UP);
  });
  return [root, reader.isPlain];
});

/** True only for valid JSON, and for nearly all of it. */
export function isSurelyJson({ f }: Emitter, { pointer, length }: TextValue): I32 {
  return f.call(findRoot, pointer, pointer.add(length), i32(1))[0].ne(GAVE_UP);
}

export function canScan(path: Path): boolean {
  return path.every((step) => step.kind === 'child' && (step.index ?? 0) >= 0 && (step.index ?? 0) < 2 ** 31);
}

export interface Found {
  /** An address, `MISSING` or `GAVE_UP`. */
  readonly start: I32;
  readonly end: I32;
  /** Its text has no spaces, escapes or numbers to respell. */
  readonly isPlain: I32;
}

/** Text that `isChecked` is read only as far as the value. */
export function scanFor(e: Emitter, text: TextValue, isChecked: boolean, path: Path): Found {
  const { f } = e;
  const limit = f.let(text.pointer.add(text.length));
  const [start] = f.call(findRoot, text.pointer, limit, i32(isChecked ? 0 : 1));
  const [end, isPlain] = [f.let(i32(0)), f.let(i32(0))];
  for (const step of path) {
    if (step.kind !== 'child') continue;
    const key = step.key === undefined ? { pointer: i32(0), length: i32(-1) } : e.text(step.key);
    f.if(start.gtU(MISSING), () =>
      start.set(f.call(findChild, start, limit, key.pointer, key.length, i32(step.index ?? -1))[0]),
    );
  }
  f.if(start.gtU(MISSING), () => {
    const [after, plain] = f.call(skipValue, start, limit, i32(0));
    end.set(after);
    isPlain.set(plain);
    f.if(after.eq(GAVE_UP), () => start.set(i32(GAVE_UP)));
  });
  return { start, end, isPlain };
}
