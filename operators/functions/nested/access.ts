/** Making a list, measuring it, and taking an element or a slice. Positions count from 1, or back from -1. */
import { BIGINT, BLOB, commonTypeOf, isJson, listOf, unsigned, VARCHAR } from '../../../planner/index.ts';
import {
  type Emitter,
  END_TAG,
  type ExactValue,
  emitPackAll,
  expect,
  pack,
  unpack,
  type TextValue,
  type Value,
} from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i64, select } from '../../wasm/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import type { DivisibleFunction, ScalarFunction } from '../definition.ts';
import { allOfType, constantAt, onlyIf, type Overload, scalar, takes } from '../overloads.ts';
import { countCharacters, endOf, partOf, skipCharacters } from '../text/strings.ts';
import { selectExact } from '../wide.ts';
import { concat } from './combining.ts';
import { countElements, countValue, elementIf, type List, skipElements } from './elements.ts';
import { VALUE_OF_KEY } from './maps.ts';
import { generic } from './signatures.ts';
import { SpanArray } from './span-array.ts';
import { fieldOfStruct } from './structs.ts';

const LIST_VALUE: Overload = {
  parameters: ['T', '…'],
  resolve(args) {
    const element = commonTypeOf(args);
    return element && allOfType(args, element, listOf(element));
  },
  emit: (e, args, call) =>
    emitPackAll(
      e,
      args,
      call.args.map(({ type }) => type),
      true,
    ),
};

const LIST_OF_ARGUMENTS: DivisibleFunction = {
  ...scalar('list_value', [LIST_VALUE], {
    aliases: ['list_pack', 'array_value'],
    strict: false,
    about: 'A list of the arguments. `[a, b]` is short for `list_value(a, b)`.',
    example: ['list_value(1, NULL, 3)', '[1, NULL, 3]'],
  }),
  ofConstants: (args, returns) =>
    pack(
      args.map(({ value, type }) => unpack(value, type)),
      returns,
    ),
  join: (e, parts) =>
    concat(
      e,
      parts.map((part) => expect('text', part)),
    ),
};

/** The same position counted from the front, or 0 if it lies before it. `count` runs only when it is needed. */
function fromFront(f: FunctionBuilder, { low, range }: ExactValue, count: () => I32): I64 {
  if (range.min >= 0n) return low;
  const position = f.let(low);
  f.if(low.lt(0), () => {
    position.set(low.add(count().toI64U()).add(1));
    position.set(select(position.lt(0), i64(0), position));
  });
  return position;
}

function extract(e: Emitter, [list, index]: readonly [List, ExactValue]): Value {
  const position = fromFront(e.f, index, () => countElements(e.f, list));
  const at = skipElements(e.f, list.pointer, position.sub(1), list.element);
  return elementIf(e, position.ne(0).and(at.loadU8().ne(END_TAG)), at, list.element);
}

/** How many items come before a slice, and how many at most are in it. */
function bounds(f: FunctionBuilder, from: ExactValue, to: ExactValue, count: () => I32): [I64, I64] {
  const first = fromFront(f, from, count);
  const skipped = f.let(first.sub(first.ne(0).toI64U()));
  return [skipped, f.let(fromFront(f, to, count).sub(skipped))];
}

function sliceText(f: FunctionBuilder, text: TextValue, from: ExactValue, to: ExactValue): TextValue {
  const end = f.let(endOf(text));
  const [skipped, taken] = bounds(f, from, to, () => countCharacters(f, text.pointer, end));
  const start = skipCharacters(f, text.pointer, end, skipped);
  return partOf(f, text, start, skipCharacters(f, start, end, taken));
}

function sliceBytes(f: FunctionBuilder, blob: TextValue, from: ExactValue, to: ExactValue): TextValue {
  const [skipped, taken] = bounds(f, from, to, () => blob.length);
  const end = f.let(endOf(blob));
  const after = (start: I32, bytes: I64): I32 =>
    f.let(
      select(bytes.lt(0), start, select(bytes.lt(end.sub(start).toI64U()), start.add(bytes.toI32()), end)),
    );
  const start = after(blob.pointer, skipped);
  return partOf(f, blob, start, after(start, taken));
}

function sliceList(e: Emitter, list: List, from: ExactValue, to: ExactValue): List {
  const { f } = e;
  const [skipped, taken] = bounds(f, from, to, () => countElements(f, list));
  const start = skipElements(f, list.pointer, skipped, list.element);
  const end = skipElements(f, start, taken, list.element);
  const built = new BytesBuilder(e, end.sub(start));
  built.addSpan({ start, end });
  return { ...built.list(), element: list.element };
}

/** A negative step walks back from `from` to `to`. */
function sliceInSteps(
  e: Emitter,
  [list, from, to, step]: readonly [List, ExactValue, ExactValue, ExactValue],
): Value {
  const { f } = e;
  f.if(step.low.isZero(), () => e.fail('The step of a slice cannot be zero'));
  const isBackwards = f.let(step.low.lt(0));
  const pick = (back: ExactValue, forth: ExactValue): ExactValue => selectExact(f, isBackwards, back, forth);
  const part = sliceList(e, list, pick(to, from), pick(from, to));
  const spans = SpanArray.of(e, part);
  const built = new BytesBuilder(e, part.length);
  const stride = f.let(select(isBackwards, i64(0).sub(step.low), step.low));
  const passed = f.let(i64(0));
  f.while(passed.ltU(spans.count.toI64U()), () => {
    built.addSpan(spans.at(select(isBackwards, spans.count.sub(1).sub(passed.toI32()), passed.toI32())));
    passed.set(passed.add(stride));
  });
  return built.list();
}

const ELEMENT = generic(['T[]', 'BIGINT'], (element) => element, extract);
const CHARACTER = takes(['VARCHAR', 'BIGINT'], VARCHAR, ({ f }, [text, index]) =>
  sliceText(f, text, index, index),
);
const LENGTH = generic(['T[]'], BIGINT, ({ f }, [list]) => countValue(f, countElements(f, list)));

const LENGTH_OF_DIMENSION = generic(['T[]', 'BIGINT'], BIGINT, (e, [list, dimension]) => {
  e.f.if(dimension.low.ne(1), () => e.fail('array_length can measure only dimension 1 of a list'));
  return countValue(e.f, countElements(e.f, list));
});

/** JSON converts to text, but has subscripts of its own. */
function unlessJson(overload: Overload): Overload {
  return onlyIf(overload, (args) => !args.some(({ type }) => isJson(type)));
}

function trimmed(from: bigint, to: bigint): Overload {
  return generic(['T[]'], listOf, (e, [list]) => {
    const [first, last] = [from, to].map((end) => e.constant(end, BIGINT) as ExactValue);
    return sliceList(e, list, first, last);
  });
}

export const ACCESS_FUNCTIONS: readonly ScalarFunction[] = [
  LIST_OF_ARGUMENTS,
  scalar('array_extract', [unlessJson(CHARACTER), ELEMENT, fieldOfStruct(false), VALUE_OF_KEY], {
    ...constantAt(1),
    aliases: ['list_extract', 'list_element'],
    about:
      'What `x[i]` means: an element of a list, a character of a text, a field of a struct or a value of a map. Outside the list it is NULL, and outside the text empty.',
    example: ['array_extract([10, 20, 30], -1)', '30'],
  }),
  scalar('length', [LENGTH], {
    aliases: ['len', 'char_length', 'character_length'],
    about: 'The number of elements, NULLs included.',
    example: ['length([1, NULL])', '2'],
  }),
  scalar(
    'cardinality',
    [generic(['T[]'], unsigned(64), ({ f }, [list]) => countValue(f, countElements(f, list)))],
    {
      about: 'The number of elements, as a UBIGINT.',
      example: ['cardinality([1, NULL])', '2'],
    },
  ),
  scalar('array_length', [LENGTH, LENGTH_OF_DIMENSION], {
    canFail: true,
    about: 'The number of elements. A dimension, if given, must be 1.',
    example: ['array_length([4, 5, 6], 1)', '3'],
  }),
  scalar(
    'list_slice',
    [
      takes(['VARCHAR', 'BIGINT', 'BIGINT'], VARCHAR, ({ f }, args) => sliceText(f, ...args)),
      generic(['T[]', 'BIGINT', 'BIGINT'], listOf, (e, args) => sliceList(e, ...args)),
      generic(['T[]', 'BIGINT', 'BIGINT', 'BIGINT'], listOf, sliceInSteps),
      generic(['BLOB', 'BIGINT', 'BIGINT'], BLOB, ({ f }, args) => sliceBytes(f, ...args)),
    ],
    {
      aliases: ['array_slice'],
      canFail: true,
      about:
        'What `x[from:to:step]` means: the part of a list, a text or a BLOB between two positions, both included. A negative step walks backwards.',
      example: ['list_slice([1, 2, 3, 4, 5], 2, -1, 2)', '[2, 4]'],
    },
  ),
  scalar('array_pop_front', [trimmed(2n, -1n)], {
    about: 'The list without its first element.',
    example: ['array_pop_front([1, 2, 3])', '[2, 3]'],
  }),
  scalar('array_pop_back', [trimmed(1n, -2n)], {
    about: 'The list without its last element.',
    example: ['array_pop_back([1, 2, 3])', '[1, 2]'],
  }),
];
