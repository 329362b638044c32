/** Functions that measure text, search it or take a part of it. Positions count code points, from 1. */
import { BIGINT, BOOLEAN, VARCHAR } from '../../../planner/index.ts';
import { bytesEqual, type Emitter, type ExactValue, type TextValue } from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i64, select } from '../../wasm/index.ts';
import { booleanValue, type Overload, scalar, takes } from '../overloads.ts';
import {
  characterBytes,
  countCharacters,
  endOf,
  isContinuation,
  join,
  lengthValue,
  partOf,
  searchFor,
  skipCharacters,
} from './strings.ts';
import { Whole } from '../whole.ts';
import { largestMagnitude } from '../wide.ts';

/** Farther than any string is long, and safe to add to itself. */
const FAR = 2n ** 62n - 1n;

function charactersIn(f: FunctionBuilder, text: TextValue): I64 {
  return countCharacters(f, text.pointer, endOf(text)).toI64U();
}

function bounded(f: FunctionBuilder, { low, range }: ExactValue): I64 {
  if (largestMagnitude(range) <= FAR) return low;
  return f.let(select(low.gt(FAR), i64(FAR), select(low.lt(-FAR), i64(-FAR), low)));
}

/** The code points from `from` up to `to`, counted from 0. Either may lie outside the text. */
function slice(f: FunctionBuilder, text: TextValue, from: I64, to?: I64): TextValue {
  const end = f.let(endOf(text));
  const skipped = f.let(select(from.gt(0), from, i64(0)));
  const start = skipCharacters(f, text.pointer, end, skipped);
  return partOf(f, text, start, to === undefined ? end : skipCharacters(f, start, end, to.sub(skipped)));
}

/** `index`, but counted back from the end of the text where `fromEnd` holds. */
function position(f: FunctionBuilder, text: TextValue, index: I64, fromEnd: I32): I64 {
  const result = f.let(index);
  f.if(fromEnd, () => result.set(result.add(charactersIn(f, text))));
  return result;
}

/** A negative start counts from the end, and a negative length takes what comes before the start. */
function substring({ f }: Emitter, text: TextValue, start: ExactValue, length?: ExactValue): TextValue {
  const index = bounded(f, start);
  const from = position(f, text, index.sub(index.ge(0).toI64U()), index.lt(0));
  if (length === undefined) return slice(f, text, from);
  const to = f.let(from.add(bounded(f, length)));
  if (length.range.min >= 0n) return slice(f, text, from, to);
  return slice(f, text, f.let(select(to.lt(from), to, from)), f.let(select(to.lt(from), from, to)));
}

function overlay(
  e: Emitter,
  text: TextValue,
  insert: TextValue,
  start: ExactValue,
  length?: ExactValue,
): TextValue {
  const { f } = e;
  const from = f.let(bounded(f, start).sub(1));
  const dropped = f.let(length ? bounded(f, length) : i64(-1));
  f.if(dropped.lt(0), () => dropped.set(charactersIn(f, insert)));
  return join(e, [slice(f, text, i64(0), from), insert, slice(f, text, f.let(from.add(dropped)))]);
}

function hasAt(e: Emitter, text: TextValue, part: TextValue, address: I32): I32 {
  const found = e.f.let(part.length.leU(text.length));
  e.f.if(found, () => found.set(bytesEqual(e.f, address, part.pointer, part.length)));
  return found;
}

/** An empty string may lie at the address 0, which otherwise means that the search failed. */
function isFound(address: I32, part: TextValue): I32 {
  return address.ne(0).or(part.length.isZero());
}

function strpos({ f }: Emitter, [text, part]: readonly TextValue[]): ExactValue {
  const found = searchFor(f, text.pointer, endOf(text), part);
  return lengthValue(f, countCharacters(f, text.pointer, found).add(isFound(found, part)));
}

/** Unicode's space separators. */
const SPACES =
  ' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000';

type Side = 'start' | 'end';

function trim(e: Emitter, text: TextValue, set: TextValue, sides: readonly Side[]): TextValue {
  const { f } = e;
  const [start, end] = [f.let(text.pointer), f.let(endOf(text))];
  const isKept = (pointer: I32): I32 => {
    const character = partOf(f, text, pointer, pointer.add(characterBytes(pointer)));
    return searchFor(f, set.pointer, endOf(set), character).isZero();
  };
  if (sides.includes('start')) {
    f.while(start.ltU(end), (exit) => {
      exit.jumpIf(isKept(start));
      start.set(start.add(characterBytes(start)));
    });
  }
  if (sides.includes('end')) {
    f.while(start.ltU(end), (exit) => {
      const last = f.let(end.sub(1));
      f.while(isContinuation(last), () => last.set(last.sub(1)));
      exit.jumpIf(isKept(last));
      end.set(last);
    });
  }
  return partOf(f, text, start, end);
}

function trimming(sides: readonly Side[]): Overload[] {
  return [
    takes(['VARCHAR'], VARCHAR, (e, [text]) => trim(e, text, e.text(SPACES), sides)),
    takes(['VARCHAR', 'VARCHAR'], VARCHAR, (e, [text, set]) => trim(e, text, set, sides)),
  ];
}

const TWO_TEXTS = ['VARCHAR', 'VARCHAR'] as const;

export const TEXT_FUNCTIONS = [
  scalar(
    'length',
    [
      takes(['VARCHAR'], BIGINT, ({ f }, [text]) =>
        lengthValue(f, countCharacters(f, text.pointer, endOf(text))),
      ),
    ],
    {
      aliases: ['len', 'char_length', 'character_length'],
      about: 'The number of code points.',
      example: ["length('héllo')", '5'],
    },
  ),
  scalar('strlen', [takes(['VARCHAR'], BIGINT, ({ f }, [text]) => lengthValue(f, text.length))], {
    about: 'The number of bytes, in UTF-8.',
    example: ["strlen('héllo')", '6'],
  }),
  scalar(
    'contains',
    [
      takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) =>
        booleanValue(e, isFound(searchFor(e.f, text.pointer, endOf(text), part), part)),
      ),
    ],
    {
      about: 'Whether the second string occurs in the first.',
      example: ["contains('bobbin', 'bb')", 'true'],
    },
  ),
  scalar(
    'starts_with',
    [takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) => booleanValue(e, hasAt(e, text, part, text.pointer)))],
    {
      aliases: ['prefix'],
      about: 'Whether the first string starts with the second, as `s ^@ prefix` asks.',
      example: ["starts_with('bobbin', 'bob')", 'true'],
    },
  ),
  scalar(
    'ends_with',
    [
      takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) =>
        booleanValue(e, hasAt(e, text, part, endOf(text).sub(part.length))),
      ),
    ],
    {
      aliases: ['suffix'],
      about: 'Whether the first string ends with the second.',
      example: ["ends_with('bobbin', 'bob')", 'false'],
    },
  ),
  scalar('strpos', [takes(TWO_TEXTS, BIGINT, strpos)], {
    aliases: ['instr', 'position'],
    about: 'Where the second string first occurs in the first, or 0. `position(part IN s)` is the same.',
    example: ["strpos('bobbin', 'bi')", '4'],
  }),
  scalar(
    'substring',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, (e, args) => substring(e, ...args)),
      takes(['VARCHAR', 'BIGINT', 'BIGINT'], VARCHAR, (e, args) => substring(e, ...args)),
    ],
    {
      aliases: ['substr'],
      about:
        'The part from a position, of a length or to the end. A negative position counts from the end, and a negative length takes what comes before it.',
      example: ["substring('bobbin', 2, 3)", 'obb'],
    },
  ),
  scalar(
    'left',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, ({ f }, [text, { low }]) =>
        slice(f, text, i64(0), position(f, text, low, low.lt(0))),
      ),
    ],
    {
      about: 'The first `n` characters, or all but the last `-n`.',
      example: ["left('bobbin', 3)", 'bob'],
    },
  ),
  scalar(
    'right',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, ({ f }, [text, count]) =>
        slice(f, text, position(f, text, i64(0).sub(bounded(f, count)), count.low.ge(0))),
      ),
    ],
    {
      about: 'The last `n` characters, or all but the first `-n`.',
      example: ["right('bobbin', 3)", 'bin'],
    },
  ),
  scalar('trim', trimming(['start', 'end']), {
    aliases: ['btrim'],
    about: 'Removes spaces, or any of the given characters, from both ends.',
    example: ["trim('--a-b--', '-')", 'a-b'],
  }),
  scalar('ltrim', trimming(['start']), {
    about: 'As `trim`, at the start only.',
    example: ["ltrim('007', '0')", '7'],
  }),
  scalar('rtrim', trimming(['end']), {
    about: 'As `trim`, at the end only.',
    example: ["rtrim('1.500', '0')", '1.5'],
  }),
  scalar(
    'bit_length',
    [
      takes(
        ['VARCHAR'],
        BIGINT,
        ({ f }, [text]) => new Whole(f, lengthValue(f, text.length)).times(8n).value,
      ),
    ],
    {
      about: 'The number of bits, in UTF-8.',
      example: ["bit_length('é')", '16'],
    },
  ),
  scalar(
    'overlay',
    [
      takes([...TWO_TEXTS, 'BIGINT'], VARCHAR, (e, args) => overlay(e, ...args)),
      takes([...TWO_TEXTS, 'BIGINT', 'BIGINT'], VARCHAR, (e, args) => overlay(e, ...args)),
    ],
    {
      about:
        '`overlay(s PLACING new FROM start [FOR n])` puts `new` in place of `n` characters: by default as many as it has.',
      example: ["overlay('bobbin', 'ri', 1, 2)", 'ribbin'],
    },
  ),
];
