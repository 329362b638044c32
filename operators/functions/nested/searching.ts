/** Looking for values in lists, and lists as sets. */
import { BOOLEAN, INTEGER, listOf, unsigned } from '../../../planner/index.ts';
import { type Emitter, notDistinct, nullFlag, unlessNull, type Value } from '../../values/index.ts';
import { type I32, i32 } from '../../wasm/index.ts';
import { BytesBuilder, type Span } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { booleanValue, scalar } from '../overloads.ts';
import { countValue, forEachSpan, forEachValue, isNullElement, type List, orEmpty } from './elements.ts';
import { alsoArray, generic } from './signatures.ts';
import { SpanArray } from './span-array.ts';

/** From 1, or 0 if it is not there. NULL finds NULL. */
export function positionIn(e: Emitter, list: List, wanted: Value): I32 {
  const { f } = e;
  const [passed, position] = [f.let(i32(0)), f.let(i32(0))];
  forEachValue(e, list, (value, _, exit) => {
    passed.set(passed.add(1));
    f.if(notDistinct(e, value, wanted), () => {
      position.set(passed);
      exit.jump();
    });
  });
  return position;
}

function position(e: Emitter, [list, wanted]: readonly [List, Value]): Value {
  const found = positionIn(e, orEmpty(e, list), wanted);
  return { ...countValue(e.f, found), isNull: e.f.let(found.isZero().or(nullFlag(list))) };
}

/** Visits the first of each value that is not NULL. */
function forEachDistinct(e: Emitter, list: List, visit: (span: Span) => void): void {
  const { f } = e;
  const sorted = SpanArray.of(e, list).sorted();
  const passed = f.let(i32(0));
  forEachSpan(f, list, (span) => {
    f.if(sorted.find(span).eq(passed).gtU(isNullElement(span.start)), () => visit(span));
    passed.set(passed.add(1));
  });
}

function distinct(e: Emitter, [list]: readonly [List]): Value {
  const built = new BytesBuilder(e, list.length);
  forEachDistinct(e, list, (span) => built.addSpan(span));
  return built.list();
}

function countDistinct(e: Emitter, [list]: readonly [List]): Value {
  const count = e.f.let(i32(0));
  forEachDistinct(e, list, () => count.set(count.add(1)));
  return countValue(e.f, count);
}

function intersect(e: Emitter, [list, other]: readonly [List, List]): Value {
  return unlessNull(e, list.isNull, () => {
    const sorted = SpanArray.of(e, orEmpty(e, other)).sorted();
    const built = new BytesBuilder(e, list.length);
    forEachDistinct(e, list, (span) => e.f.if(sorted.find(span).ge(0), () => built.addSpan(span)));
    return built.list();
  });
}

/** Whether some value of `wanted`, NULL aside, is in the list or, with `isMissing`, is not. */
function someIs(e: Emitter, list: List, wanted: List, isMissing: boolean): I32 {
  const { f } = e;
  const sorted = SpanArray.of(e, list).sorted();
  const found = f.let(i32(0));
  forEachSpan(f, wanted, (span, exit) => {
    const place = sorted.find(span);
    found.set((isMissing ? place.lt(0) : place.ge(0)).gtU(isNullElement(span.start)));
    exit.jumpIf(found);
  });
  return found;
}

const CONTAINS = generic(['T[]', 'T'], BOOLEAN, (e, args) => booleanValue(e, positionIn(e, ...args).ne(0)));
const HAS_ANY = generic(['T[]', 'T[]'], BOOLEAN, (e, lists) => booleanValue(e, someIs(e, ...lists, false)));
const HAS_ALL = generic(['T[]', 'T[]'], BOOLEAN, (e, lists) =>
  booleanValue(e, someIs(e, ...lists, true).isZero()),
);

export const SEARCHING_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('list_contains', [CONTAINS], {
    ...alsoArray('list_contains', 'list_has', 'array_has', 'contains'),
    about: 'Whether an element equals the value. Also written `value IN list`.',
    example: ['list_contains([1, 2, NULL], 3)', 'false'],
  }),
  scalar('list_position', [generic(['T[]', 'T'], INTEGER, position)], {
    ...alsoArray('list_position', 'list_indexof', 'array_indexof'),
    strict: false,
    about: 'The position of the first element that is the value, which may be NULL. NULL if there is none.',
    example: ["list_position(['a', 'b'], 'b')", '2'],
  }),
  scalar('list_has_any', [HAS_ANY], {
    ...alsoArray('list_has_any'),
    about: 'Whether the lists share a value that is not NULL. Also written `a && b`.',
    example: ['list_has_any([1, 2], [2, 3])', 'true'],
  }),
  scalar('list_has_all', [HAS_ALL], {
    ...alsoArray('list_has_all'),
    about:
      'Whether the first list has every value of the second, NULL aside. Also written `a @> b` or `b <@ a`.',
    example: ['list_has_all([1, 2], [2, 3])', 'false'],
  }),
  scalar('list_distinct', [generic(['T[]'], listOf, distinct)], {
    ...alsoArray('list_distinct'),
    about: 'The first of each value, without NULLs.',
    example: ['list_distinct([3, 1, NULL, 3])', '[3, 1]'],
  }),
  scalar('list_unique', [generic(['T[]'], unsigned(64), countDistinct)], {
    ...alsoArray('list_unique'),
    about: 'The number of distinct values, NULL aside.',
    example: ['list_unique([3, 1, NULL, 3])', '2'],
  }),
  scalar('list_intersect', [generic(['T[]', 'T[]'], listOf, intersect)], {
    ...alsoArray('list_intersect'),
    strict: false,
    about: 'The distinct values of the first list that the second has too, without NULLs.',
    example: ['list_intersect([3, 1, 2, 3], [2, 3])', '[3, 2]'],
  }),
];
