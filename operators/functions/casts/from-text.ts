import { rangeOfType, type SqlType, typeName } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import type { Value } from '../../values/index.ts';
import { type FunctionBuilder, I32, I64, i32, type Label, type Routine, routine } from '../../wasm/index.ts';
import { parseOnHost, valueOfWords } from './host.ts';
import type { FailIf } from './numbers.ts';
import { type Span, scanDouble, scanInteger, scanScaled } from './scan-number.ts';
import { scanDate, scanTime, scanTimestamp } from './scan-time.ts';
import { typeCode } from './type-code.ts';
import { scanUuid } from './uuid.ts';

/**
 * Reads an ordinary spelling into one word: a bit, an exact value or a double's bits. It jumps to `miss`
 * on any other text, for `parseDatum` to judge.
 */
export function scanText(f: FunctionBuilder, text: Span, type: SqlType, miss: Label): I64 {
  switch (type.kind) {
    case 'boolean':
      return scanBoolean(f, text, miss);
    case 'integer':
      return missOutside(type, scanInteger(f, text, miss), miss);
    case 'decimal':
      return missOutside(type, scanScaled(f, text, type.scale, miss), miss);
    case 'float': {
      const number = scanDouble(f, text, miss);
      if (type.bits === 64) return number.bits();
      // Midway between two floats, a second rounding could go the wrong way.
      miss.jumpIf(
        number
          .bits()
          .and(2 ** 29 - 1)
          .eq(2 ** 28),
      );
      return number.toFloat().bits();
    }
    case 'date':
      return scanDate(f, text, miss);
    case 'time':
      return scanTime(f, text, miss);
    case 'timestamp':
      return scanTimestamp(f, text, type.zoned, miss);
    default:
      miss.jump();
      return f.local(I64);
  }
}

function missOutside(type: SqlType, value: I64, miss: Label): I64 {
  const { min, max } = rangeOfType(type) ?? INT64_RANGE;
  if (min > INT64_RANGE.min) miss.jumpIf(value.lt(min));
  if (max < INT64_RANGE.max) miss.jumpIf(value.gt(max));
  return value;
}

function scanBoolean(f: FunctionBuilder, { pointer, length }: Span, miss: Label): I64 {
  const lowered = f.let(pointer.loadI64().or(0x20_2020_2020n));
  const spells = (word: string): I32 => {
    const bytes = Buffer.from(word.padEnd(8, '\0')).readBigInt64LE();
    return length.eq(word.length).and(lowered.and(256 ** word.length - 1).eq(bytes));
  };
  const spellsAny = (...words: string[]): I32 => words.map(spells).reduce((a, b) => a.or(b));
  const isTrue = f.let(spellsAny('true', 't', 'yes'));
  miss.jumpIf(isTrue.or(spellsAny('false', 'f', 'no')).isZero());
  return isTrue.toI64U();
}

type Parser = Routine<readonly [typeof I32, typeof I32], readonly [typeof I32, typeof I64, typeof I64]>;

/** One for each type, so that a query with many casts holds one copy. */
const parsers = new Map<string, Parser>();

function parserFor(type: SqlType): Parser {
  const name = `parse ${typeName(type)}`;
  const parser =
    parsers.get(name) ??
    routine(name, [I32, I32], [I32, I64, I64], (f, pointer, length) => {
      f.block((miss) => {
        if (type.kind === 'uuid') return f.return(i32(0), ...scanUuid(f, { pointer, length }, miss));
        const word = f.let(scanText(f, { pointer, length }, type, miss));
        f.return(i32(0), word, word.shr(63));
      });
      return f.call(parseOnHost, typeCode(type), pointer, length);
    });
  parsers.set(name, parser);
  return parser;
}

export function castText(f: FunctionBuilder, text: Span, to: SqlType, failIf: FailIf): Value {
  const [failed, first, second] = f.call(parserFor(to), text.pointer, text.length);
  failIf(failed);
  return valueOfWords(to, first, second);
}
