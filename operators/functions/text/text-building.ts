/** Functions that make new text. */
import { type Expr, listOf, VARCHAR } from '../../../planner/index.ts';
import {
  type Emitter,
  emitUnpack,
  expect,
  nullFlag,
  type TextValue,
  unlessNull,
  type Value,
  whileElements,
} from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import { allocateText, BytesBuilder, MAX_VALUE_BYTES } from '../bytes-builder.ts';
import { changeCase } from './letter-case.ts';
import { allOfType, CAN_FAIL, type CallSite, type Overload, scalar, takes } from '../overloads.ts';
import {
  appender,
  countCharacters,
  endOf,
  join,
  needleOf,
  partOf,
  search,
  skipCharacters,
} from './strings.ts';
import { Whole } from '../whole.ts';

/** Any larger count of copies fails just as this one does, unless they are empty. */
const TOO_MANY = BigInt(MAX_VALUE_BYTES + 1);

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

/** A list gives each of its elements. */
function concatWithSeparator(e: Emitter, values: readonly Value[], call: CallSite): Value {
  const { f } = e;
  const [separator, ...args] = values.map((value) => expect('text', value));
  return unlessNull(e, separator.isNull, () => {
    const expected = f.let(i64(0));
    for (const { length } of args) expected.set(expected.add(length.add(separator.length).toI64U()));
    const result = new BytesBuilder(
      e,
      f.let(select(expected.ltU(MAX_VALUE_BYTES), expected.toI32(), i32(0))),
    );
    const gap = f.let(i32(0));
    const append = (text: TextValue): void =>
      f.if(nullFlag(text).isZero(), () => {
        result.addBytes(separator.pointer, gap);
        result.addBytes(text.pointer, text.length);
        gap.set(separator.length);
      });
    const appendElements = (list: TextValue): void =>
      f.if(nullFlag(list).isZero(), () => {
        const at = f.let(list.pointer);
        whileElements(f, at, () => append(expect('text', emitUnpack(e, at, VARCHAR))));
      });
    for (const [index, arg] of args.entries()) (isList(call.args[index + 1]) ? appendElements : append)(arg);
    return result.bytes();
  });
}

const WITH_SEPARATOR: Overload = {
  parameters: ['VARCHAR', 'ANY', '…'],
  resolve(args) {
    const parameters = args.map((arg, at) => (at > 0 && isList(arg) ? listOf(VARCHAR) : VARCHAR));
    return args.length > 1 ? { parameters, returns: VARCHAR } : undefined;
  },
  emit: concatWithSeparator,
};

function isList({ type }: Expr): boolean {
  return type.kind === 'list';
}

/** Lists and blobs have an operator of their own. */
function joinsAsText(args: readonly Expr[]): boolean {
  const isBlob = ({ type }: Expr): boolean => type.kind === 'blob';
  const areBlobs = args.some(isBlob) && args.every((arg) => isBlob(arg) || arg.type.kind === 'null');
  return args.length === 2 && !args.some(isList) && !areBlobs;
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

function paddingOn(side: 'left' | 'right'): Overload {
  return takes(['VARCHAR', 'INTEGER', 'VARCHAR'], VARCHAR, (e, [text, { low }, filler], call) => {
    const kept = firstCharacters(e.f, text, low);
    const added = padding(e, text, low, filler, call);
    return join(e, side === 'left' ? [...added, kept] : [kept, ...added]);
  });
}

export const TEXT_BUILDING_FUNCTIONS = [
  scalar('||', [takesAnyAsText(['ANY', 'ANY'], joinsAsText, join)], {
    about: 'Joins two values as text.',
    example: ["'route ' || 66", 'route 66'],
  }),
  scalar('concat', [takesAnyAsText(['ANY', '…'], (args) => args.length > 0 && !args.some(isList), concat)], {
    strict: false,
    about: 'Joins values as text, and skips NULLs.',
    example: ["concat('a', NULL, 1)", 'a1'],
  }),
  scalar('concat_ws', [WITH_SEPARATOR], {
    strict: false,
    about:
      'Joins values as text, with the first between each two. It skips NULLs, and takes the elements of a list one by one.',
    example: ["concat_ws('-', 'a', NULL, 1)", 'a-1'],
  }),
  scalar('lower', [takes(['VARCHAR'], VARCHAR, (e, [text]) => changeCase(e, text, 'lower'))], {
    aliases: ['lcase'],
    about: 'In lower case.',
    example: ["lower('ÉCOLE')", 'école'],
  }),
  scalar('upper', [takes(['VARCHAR'], VARCHAR, (e, [text]) => changeCase(e, text, 'upper'))], {
    aliases: ['ucase'],
    about: 'In upper case.',
    example: ["upper('école')", 'ÉCOLE'],
  }),
  scalar('replace', [takes(['VARCHAR', 'VARCHAR', 'VARCHAR'], VARCHAR, replace)], {
    about: 'Replaces every occurrence of the second string by the third.',
    example: ["replace('a-b-c', '-', '+')", 'a+b+c'],
  }),
  scalar(
    'repeat',
    [
      takes(['VARCHAR', 'BIGINT'], VARCHAR, (e, [text, count]) =>
        repeat(e, text, new Whole(e.f, count).clamped(0n, TOO_MANY).value.low),
      ),
    ],
    {
      ...CAN_FAIL,
      about: 'So many copies, joined.',
      example: ["repeat('ab', 3)", 'ababab'],
    },
  ),
  scalar('lpad', [paddingOn('left')], {
    ...CAN_FAIL,
    about: 'Fills on the left to a width. A longer string is cut to it.',
    example: ["lpad('7', 3, '0')", '007'],
  }),
  scalar('rpad', [paddingOn('right')], {
    ...CAN_FAIL,
    about: 'Fills on the right to a width. A longer string is cut to it.',
    example: ["rpad('ab', 5, '.')", 'ab...'],
  }),
];
