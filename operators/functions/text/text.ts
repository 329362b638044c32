/** Functions that measure text, search it or take a part of it. Positions count code points, from 1. */
import { BIGINT, BOOLEAN, VARCHAR } from '../../../planner/index.ts';
import { bytesEqual, type Emitter, type ExactValue, exact, type TextValue } from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import type { ScalarFunction } from '../definition.ts';
import { booleanValue, scalar, takes } from '../overloads.ts';
import {
  characterBytes,
  countCharacters,
  endOf,
  isContinuation,
  partOf,
  searchFor,
  skipCharacters,
} from './strings.ts';
import { largestMagnitude, rangeOf } from '../wide.ts';

const LENGTH_RANGE = rangeOf(0n, 2n ** 31n - 1n);
/** Farther than any string is long, and safe to add to itself. */
const FAR = 2n ** 62n - 1n;

function lengthValue(f: FunctionBuilder, length: I32): ExactValue {
  return exact(LENGTH_RANGE, f.let(length.toI64U()));
}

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

function hasAt(e: Emitter, text: TextValue, part: TextValue, address: I32): I32 {
  const found = e.f.let(part.length.leU(text.length));
  e.f.if(found, () => found.set(bytesEqual(e.f, address, part.pointer, part.length)));
  return found;
}

function strpos({ f }: Emitter, [text, part]: readonly TextValue[]): ExactValue {
  const found = searchFor(f, text.pointer, endOf(text), part);
  return lengthValue(f, countCharacters(f, text.pointer, found).add(found.ne(0)));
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

function trimmer(name: string, sides: readonly Side[]): ScalarFunction {
  return scalar(name, [
    takes(['VARCHAR'], VARCHAR, (e, [text]) => trim(e, text, e.text(SPACES), sides)),
    takes(['VARCHAR', 'VARCHAR'], VARCHAR, (e, [text, set]) => trim(e, text, set, sides)),
  ]);
}

/** Visits each field in turn. An empty separator makes a field of each code point. */
function forEachField(
  f: FunctionBuilder,
  text: TextValue,
  separator: TextValue,
  visit: (start: I32, end: I32, stop: () => void) => void,
): void {
  const [start, end] = [f.let(text.pointer), f.let(endOf(text))];
  f.loop((exit) => {
    const next = f.let(searchFor(f, start, end, separator));
    f.if(separator.length.isZero(), () => {
      const after = f.let(start.add(characterBytes(start)));
      next.set(select(after.ltU(end), after, i32(0)));
    });
    visit(start, select(next, next, end), () => exit.jump());
    exit.jumpIf(next.isZero());
    start.set(next.add(separator.length));
  });
}

function splitPart({ f }: Emitter, text: TextValue, separator: TextValue, index: ExactValue): TextValue {
  const remaining = f.let(bounded(f, index));
  if (index.range.min < 0n) {
    f.if(remaining.lt(0), () => {
      remaining.set(remaining.add(1));
      forEachField(f, text, separator, () => remaining.set(remaining.add(1)));
    });
  }
  const [from, to] = [f.let(text.pointer), f.let(text.pointer)];
  forEachField(f, text, separator, (start, end, stop) => {
    remaining.set(remaining.sub(1));
    f.if(remaining.isZero(), () => {
      from.set(start);
      to.set(end);
      stop();
    });
  });
  return partOf(f, text, from, to);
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
    { aliases: ['len', 'char_length', 'character_length'] },
  ),
  scalar('strlen', [takes(['VARCHAR'], BIGINT, ({ f }, [text]) => lengthValue(f, text.length))]),
  scalar('contains', [
    takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) =>
      booleanValue(e, searchFor(e.f, text.pointer, endOf(text), part).ne(0)),
    ),
  ]),
  scalar(
    'starts_with',
    [takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) => booleanValue(e, hasAt(e, text, part, text.pointer)))],
    { aliases: ['prefix'] },
  ),
  scalar(
    'ends_with',
    [
      takes(TWO_TEXTS, BOOLEAN, (e, [text, part]) =>
        booleanValue(e, hasAt(e, text, part, endOf(text).sub(part.length))),
      ),
    ],
    { aliases: ['suffix'] },
  ),
  scalar('strpos', [takes(TWO_TEXTS, BIGINT, strpos)], { aliases: ['instr', 'position'] }),
  scalar(
    'substring',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, (e, args) => substring(e, ...args)),
      takes(['VARCHAR', 'BIGINT', 'BIGINT'], VARCHAR, (e, args) => substring(e, ...args)),
    ],
    { aliases: ['substr'] },
  ),
  scalar('left', [
    takes(['VARCHAR', 'BIGINT'], VARCHAR, ({ f }, [text, { low }]) =>
      slice(f, text, i64(0), position(f, text, low, low.lt(0))),
    ),
  ]),
  scalar('right', [
    takes(['VARCHAR', 'BIGINT'], VARCHAR, ({ f }, [text, count]) =>
      slice(f, text, position(f, text, i64(0).sub(bounded(f, count)), count.low.ge(0))),
    ),
  ]),
  trimmer('trim', ['start', 'end']),
  trimmer('ltrim', ['start']),
  trimmer('rtrim', ['end']),
  scalar('split_part', [
    takes(['VARCHAR', 'VARCHAR', 'BIGINT'], VARCHAR, (e, args) => splitPart(e, ...args)),
  ]),
];
