/** Making a list out of other lists. */
import { BOOLEAN, type Call, listOf, NULL, VARCHAR } from '../../../planner/index.ts';
import {
  type Emitter,
  END_TAG,
  type ExactValue,
  emitPackAll,
  expect,
  isTrue,
  nullFlag,
  pack,
  type TextValue,
  type Unpacked,
  unlessNull,
  type Value,
} from '../../values/index.ts';
import { type I32, i32, i64, type Local, select } from '../../wasm/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { onHost } from '../on-host.ts';
import { allOfType, type Overload, scalar } from '../overloads.ts';
import {
  allElements,
  asList,
  forEachSpan,
  forEachValue,
  isNullElement,
  type List,
  orEmpty,
  roomFor,
  takeSpan,
} from './elements.ts';
import { alsoArray, commonElement, generic, listElement } from './signatures.ts';
import { SpanArray } from './span-array.ts';
import { rowType } from './structs.ts';

const NULL_SELECTOR = 'The list that selects the elements cannot hold NULL';

function listsOf(e: Emitter, args: readonly Value[], call: Call): List[] {
  return args.map((arg, index) => orEmpty(e, asList(arg, call.args[index].type)));
}

export function concat(e: Emitter, lists: readonly TextValue[]): Value {
  const bytes = e.f.let(i64(0));
  for (const { length } of lists) bytes.set(bytes.add(length.toI64U()));
  const built = BytesBuilder.expecting(e, bytes);
  for (const list of lists) built.addSpan(allElements(list));
  return built.list();
}

const CONCAT: Overload = {
  parameters: ['T[]', '…'],
  resolve(args) {
    const element =
      args.length > 0 && args.every(({ type }) => listElement(type)) ? commonElement(args) : undefined;
    return element && allOfType(args, listOf(element));
  },
  emit: (e, args, call) => concat(e, listsOf(e, args, call)),
};

function extended(e: Emitter, list: List, value: Value, side: 'front' | 'back'): Value {
  const parts = [orEmpty(e, list), emitPackAll(e, [value], [list.element], true)];
  return concat(e, side === 'back' ? parts : parts.toReversed());
}

const FLATTEN: Overload = {
  parameters: ['T[][]'],
  resolve(args) {
    const inner = args.length === 1 ? listElement(args[0].type) : undefined;
    const element = inner && listElement(inner);
    return element && allOfType(args, listOf(listOf(element)), listOf(element));
  },
  emit(e, [lists], call) {
    const outer = asList(lists, call.args[0].type);
    const built = new BytesBuilder(e, outer.length);
    forEachSpan(e.f, outer, ({ start, end }) =>
      e.f.if(isNullElement(start).isZero(), () => built.addSpan({ start: start.add(1), end: end.sub(1) })),
    );
    return built.list();
  },
};

/** Adds the element at `at` and moves past it, or at the end of its list runs `pad`. */
function addNext(
  e: Emitter,
  built: BytesBuilder,
  at: Local<I32>,
  list: List,
  pad = (): void => built.addNull(),
): void {
  e.f.if(at.loadU8().eq(END_TAG), pad, () => built.addSpan(takeSpan(e.f, at, list.element)));
}

function resize(e: Emitter, list: List, size: ExactValue, filler = e.constant(null, list.element)): Value {
  const { f } = e;
  return unlessNull(e, list.isNull, () => {
    const count = f.let(select(nullFlag(size), i64(0), size.low));
    f.if(count.lt(0), () => e.fail('The size of a list cannot be negative'));
    const built = BytesBuilder.expecting(e, select(count.gt(2 ** 31), count, roomFor(count, NULL)));
    const at = f.let(list.pointer);
    f.for(0, count.toI32(), () => addNext(e, built, at, list, () => built.add(filler, list.element)));
    return built.list();
  });
}

function repeat(e: Emitter, [list, times]: readonly [List, ExactValue]): Value {
  const { f } = e;
  const bytes = f.let(list.length.sub(1).toI64U());
  const count = f.let(select(times.low.lt(0).or(bytes.isZero()), i64(0), times.low));
  const built = BytesBuilder.expecting(e, select(count.gt(2 ** 31), count, count.mul(bytes)));
  f.for(0, count.toI32(), () => built.addSpan(allElements(list)));
  return built.list();
}

function selectByPosition(e: Emitter, [list, positions]: readonly [List, List]): Value {
  const { f } = e;
  const spans = SpanArray.of(e, list);
  const built = new BytesBuilder(e, positions.length);
  forEachValue(e, positions, (position) => {
    f.if(nullFlag(position), () => e.fail(NULL_SELECTOR));
    const index = f.let(expect('exact', position).low.sub(1));
    f.if(
      index.ltU(spans.count.toI64U()),
      () => built.addSpan(spans.at(index.toI32())),
      () => built.addNull(),
    );
  });
  return built.list();
}

function selectByMask(e: Emitter, [list, mask]: readonly [List, List]): Value {
  const { f } = e;
  const built = new BytesBuilder(e, list.length);
  const at = f.let(list.pointer);
  forEachValue(e, mask, (keeps) => {
    f.if(nullFlag(keeps), () => e.fail(NULL_SELECTOR));
    f.if(
      isTrue(keeps),
      () => addNext(e, built, at, list),
      () => f.if(at.loadU8().ne(END_TAG), () => takeSpan(f, at, list.element)),
    );
  });
  return built.list();
}

const ZIP: Overload = {
  parameters: ['ANY[]', '…', '[BOOLEAN]'],
  resolve(args) {
    const lists = args.at(-1)?.type.kind === 'boolean' ? args.slice(0, -1) : args;
    const elements = lists.flatMap(({ type }) => listElement(type) ?? []);
    if (lists.length === 0 || elements.length < lists.length) return undefined;
    const parameters = args.map((_, index) => (index < lists.length ? listOf(elements[index]) : BOOLEAN));
    return { parameters, returns: listOf(rowType(elements)) };
  },
  emit(e, args, call) {
    const { f } = e;
    const last = args[args.length - 1];
    const lists = listsOf(e, last.kind === 'boolean' ? args.slice(0, -1) : args, call);
    const cursors = lists.map(({ pointer }) => f.let(pointer));
    const unfinished = cursors.reduce((count, at) => count.add(at.loadU8().ne(END_TAG)), i32(0));
    const needed = last.kind === 'boolean' ? select(isTrue(last), i32(lists.length), i32(1)) : i32(1);
    const built = new BytesBuilder(e, lists[0].length.mul(2));
    f.while(unfinished.geU(needed), () => {
      built.openStruct();
      for (const [index, list] of lists.entries()) addNext(e, built, cursors[index], list);
    });
    return built.list();
  },
};

/** A NULL separator is a comma. A list of only NULLs gives NULL, though an empty one gives the empty string. */
function joinText(e: Emitter, list: List, given: TextValue): Value {
  const { f } = e;
  const comma = e.text(',');
  const start = f.let(select(nullFlag(given), comma.pointer, given.pointer));
  const separator = { start, end: f.let(start.add(select(nullFlag(given), comma.length, given.length))) };
  const built = new BytesBuilder(e, list.length);
  const hasText = f.let(i32(0));
  forEachValue(e, list, (value) => {
    const { pointer, length } = expect('text', value);
    f.if(nullFlag(value).isZero(), () => {
      f.if(hasText, () => built.addSpan(separator));
      built.addSpan({ start: pointer, end: pointer.add(length) });
      hasText.set(i32(1));
    });
  });
  return { ...built.bytes(), isNull: f.let(list.length.gtU(1).gtU(hasText)) };
}

const TO_STRING: Overload = {
  parameters: ['ANY[]', 'VARCHAR'],
  resolve: (args) =>
    args.length === 2 && listElement(args[0].type) && ['varchar', 'null'].includes(args[1].type.kind)
      ? { parameters: [listOf(VARCHAR), VARCHAR], returns: VARCHAR }
      : undefined,
  emit: (e, [list, separator]) =>
    unlessNull(e, list.isNull, () => joinText(e, asList(list, listOf(VARCHAR)), expect('text', separator))),
};

const removeEach = onHost('list_remove_each', ({ returns }) => (args) => {
  const [list, values] = args as readonly Unpacked[][];
  const keyOf = (element: Unpacked): string =>
    Buffer.from(pack([element], returns) as Uint8Array).toString('latin1');
  const owed = new Map<string, number>();
  for (const key of values.map(keyOf)) owed.set(key, (owed.get(key) ?? 0) + 1);
  return list.filter((element) => {
    const key = keyOf(element);
    const count = owed.get(key) ?? 0;
    if (count > 0) owed.set(key, count - 1);
    return count === 0;
  });
});

const APPEND = generic(['T[]', 'T'], listOf, (e, [list, value]) => extended(e, list, value, 'back'));
const PREPEND = generic(['T', 'T[]'], listOf, (e, [value, list]) => extended(e, list, value, 'front'));
const PUSH_FRONT = generic(['T[]', 'T'], listOf, (e, [list, value]) => extended(e, list, value, 'front'));

export const COMBINING_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('list_concat', [CONCAT], {
    ...alsoArray('list_concat', 'list_cat', 'array_cat', 'concat'),
    strict: false,
    about: 'The elements of all the lists. A NULL list counts as empty.',
    example: ['list_concat([1], NULL, [2, 3])', '[1, 2, 3]'],
  }),
  scalar('||', [CONCAT], {
    about: 'The elements of both lists, or NULL if either list is.',
    example: ['[1] || [2, 3]', '[1, 2, 3]'],
  }),
  scalar(
    'list_remove_each',
    [generic(['T[]', 'T[]'], listOf, (e, args, call) => removeEach(e, args, call))],
    {
      about:
        'The first list, less the first copy of an element for each time that it is in the second. NULL matches NULL.',
      example: ['list_remove_each([1, 2, 1, 1], [1, 1, 3])', '[2, 1]'],
    },
  ),
  scalar('list_append', [APPEND], {
    ...alsoArray('list_append', 'array_push_back'),
    strict: false,
    about: 'The list with the value at its end. A NULL list counts as empty.',
    example: ['list_append([1, 2], 3)', '[1, 2, 3]'],
  }),
  scalar('list_prepend', [PREPEND], {
    ...alsoArray('list_prepend'),
    strict: false,
    about: 'The list with the value at its start. A NULL list counts as empty.',
    example: ['list_prepend(0, [1, 2])', '[0, 1, 2]'],
  }),
  scalar('array_push_front', [PUSH_FRONT], {
    strict: false,
    about: '`list_prepend`, with the list first.',
    example: ['array_push_front([1, 2], 0)', '[0, 1, 2]'],
  }),
  scalar('repeat', [generic(['T[]', 'BIGINT'], listOf, repeat)], {
    canFail: true,
    about: 'The elements of the list, so many times over.',
    example: ['repeat([1, 2], 2)', '[1, 2, 1, 2]'],
  }),
  scalar('flatten', [FLATTEN], {
    about: 'The elements of the lists in a list. It removes one level.',
    example: ['flatten([[1, 2], NULL, [3]])', '[1, 2, 3]'],
  }),
  scalar(
    'list_resize',
    [
      generic(['T[]', 'BIGINT'], listOf, (e, args) => resize(e, ...args)),
      generic(['T[]', 'BIGINT', 'T'], listOf, (e, args) => resize(e, ...args)),
    ],
    {
      ...alsoArray('list_resize'),
      strict: false,
      canFail: true,
      about: 'The list cut to a size, or filled up to it with a value (NULL).',
      example: ['list_resize([1], 3, 0)', '[1, 0, 0]'],
    },
  ),
  scalar('list_select', [generic(['T[]', 'BIGINT[]'], listOf, selectByPosition)], {
    ...alsoArray('list_select'),
    canFail: true,
    about: 'The elements at the given positions. One that is not between 1 and the length gives NULL.',
    example: ['list_select([10, 20, 30], [3, 1])', '[30, 10]'],
  }),
  scalar('list_where', [generic(['T[]', 'BOOLEAN[]'], listOf, selectByMask)], {
    ...alsoArray('list_where'),
    canFail: true,
    about: 'The elements at the positions where the second list is true.',
    example: ['list_where([10, 20, 30], [true, false, true])', '[10, 30]'],
  }),
  scalar('list_zip', [ZIP], {
    ...alsoArray('list_zip'),
    strict: false,
    about:
      'A row value for each position. Short lists are filled up with NULLs, unless a last argument is true: then the shortest ends it.',
    example: ["list_zip([1, 2], ['a'])", '[(1, a), (2, NULL)]'],
  }),
  scalar('array_to_string', [TO_STRING], {
    strict: false,
    about: 'The text of the elements that are not NULL, with the separator between them.',
    example: ["array_to_string([1, NULL, 3], '-')", '1-3'],
  }),
];
