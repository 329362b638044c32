/** Functions that make new text. */
import { type Expr, VARCHAR } from '../../../planner/index.ts';
import { type Emitter, expect, type TextValue, unlessNull, type Value } from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import type { ScalarFunction } from '../definition.ts';
import { changeCase } from './letter-case.ts';
import { allOfType, CAN_FAIL, type CallSite, type Overload, scalar, takes } from '../overloads.ts';
import {
  allocateText,
  appender,
  countCharacters,
  endOf,
  join,
  MAX_TEXT_BYTES,
  needleOf,
  partOf,
  search,
  skipCharacters,
} from './strings.ts';
import { Whole } from '../whole.ts';

/** Any larger count of copies fails just as this one does, unless they are empty. */
const TOO_MANY = BigInt(MAX_TEXT_BYTES + 1);

/** An overload that reads arguments of any type as text. */
function takesAnyAsText(
  parameters: readonly string[],
  accepts: (args: readonly Expr[]) => boolean,
  emit: (e: Emitter, args: readonly TextValue[]) => Value,
): Overload {
  return {
    parameters,
    resolve: (args) => (accepts(args) ? allOfType(args, VARCHAR) : undefined),
    emit: (e, args) =>
      emit(
        e,
        args.map((arg) => expect('text', arg)),
      ),
  };
}

function emptyIf(f: FunctionBuilder, condition: I32 | undefined, text: TextValue): TextValue {
  if (condition === undefined) return text;
  return {
    kind: 'text',
    pointer: text.pointer,
    length: f.let(select(condition, i32(0), text.length)),
    pinned: false,
  };
}

function concat(e: Emitter, args: readonly TextValue[]): TextValue {
  return join(
    e,
    args.map((text) => emptyIf(e.f, text.isNull, text)),
  );
}

function concatWithSeparator(e: Emitter, [separator, ...args]: readonly TextValue[]): Value {
  const { f } = e;
  return unlessNull(e, separator.isNull, () => {
    const isFirst = f.let(i32(1));
    const parts = args.flatMap((text) => {
      const before = emptyIf(f, isFirst.or(text.isNull ?? 0), separator);
      isFirst.set(isFirst.and(text.isNull ?? 0));
      return [before, emptyIf(f, text.isNull, text)];
    });
    return join(e, parts);
  });
}

/** Visits the occurrences from left to right; they do not overlap. The empty string never occurs. */
function forEachOccurrence(
  f: FunctionBuilder,
  text: TextValue,
  part: TextValue,
  visit: (at: I32) => void,
): void {
  f.if(part.length, () => {
    const needle = needleOf(f, part.pointer, part.length);
    const [from, end] = [f.let(text.pointer), f.let(endOf(text))];
    f.loop((exit) => {
      const found = search(f, from, end, needle);
      exit.jumpIf(found.isZero());
      visit(found);
      from.set(found.add(part.length));
    });
  });
}

function replace(e: Emitter, [text, old, replacement]: readonly TextValue[]): TextValue {
  const { f } = e;
  const bytes = f.let(text.length.toI64U());
  forEachOccurrence(f, text, old, () => bytes.set(bytes.add(replacement.length.sub(old.length).toI64())));
  const result = allocateText(e, bytes);
  const append = appender(f, result);
  const copied = f.let(text.pointer);
  forEachOccurrence(f, text, old, (at) => {
    append(copied, at.sub(copied));
    append(replacement.pointer, replacement.length);
    copied.set(at.add(old.length));
  });
  append(copied, endOf(text).sub(copied));
  return result;
}

/** `count` is not negative, and fits 32 bits. */
function repeat(e: Emitter, text: TextValue, count: I64): TextValue {
  const result = allocateText(e, count.mul(text.length.toI64U()));
  const append = appender(e.f, result);
  e.f.if(text.length, () => e.f.for(0, count.toI32(), () => append(text.pointer, text.length)));
  return result;
}

function firstCharacters(f: FunctionBuilder, text: TextValue, count: I64): TextValue {
  return partOf(f, text, text.pointer, skipCharacters(f, text.pointer, f.let(endOf(text)), count));
}

/** What makes `text` up to `width` characters: whole copies of `filler`, and then a part of one. */
function padding(e: Emitter, text: TextValue, width: I64, filler: TextValue, call: CallSite): TextValue[] {
  const { f } = e;
  const [has, each] = [text, filler].map((part) =>
    f.let(countCharacters(f, part.pointer, endOf(part)).toI64U()),
  );
  const missing = f.let(select(has.lt(width), width.sub(has), i64(0)));
  call.checks.refuse(missing.gt(0).and(each.isZero()), 'Nothing to pad with');
  const divisor = f.let(select(each.isZero(), i64(1), each));
  return [repeat(e, filler, f.let(missing.divU(divisor))), firstCharacters(f, filler, missing.remU(divisor))];
}

function padder(name: string, side: 'left' | 'right'): ScalarFunction {
  const overload = takes(['VARCHAR', 'INTEGER', 'VARCHAR'], VARCHAR, (e, [text, { low }, filler], call) => {
    const kept = firstCharacters(e.f, text, low);
    const added = padding(e, text, low, filler, call);
    return join(e, side === 'left' ? [...added, kept] : [kept, ...added]);
  });
  return scalar(name, [overload], CAN_FAIL);
}

export const TEXT_BUILDING_FUNCTIONS = [
  scalar('||', [takesAnyAsText(['ANY', 'ANY'], (args) => args.length === 2, join)]),
  scalar('concat', [takesAnyAsText(['ANY', '…'], (args) => args.length > 0, concat)], { strict: false }),
  scalar(
    'concat_ws',
    [takesAnyAsText(['VARCHAR', 'ANY', '…'], (args) => args.length > 1, concatWithSeparator)],
    {
      strict: false,
    },
  ),
  scalar('lower', [takes(['VARCHAR'], VARCHAR, (e, [text]) => changeCase(e, text, 'lower'))], {
    aliases: ['lcase'],
  }),
  scalar('upper', [takes(['VARCHAR'], VARCHAR, (e, [text]) => changeCase(e, text, 'upper'))], {
    aliases: ['ucase'],
  }),
  scalar('replace', [takes(['VARCHAR', 'VARCHAR', 'VARCHAR'], VARCHAR, replace)]),
  scalar(
    'repeat',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, (e, [text, count]) =>
        repeat(e, text, new Whole(e.f, count).clamped(0n, TOO_MANY).value.low),
      ),
    ],
    CAN_FAIL,
  ),
  padder('lpad', 'left'),
  padder('rpad', 'right'),
];
