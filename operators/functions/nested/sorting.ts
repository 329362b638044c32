/** Putting the elements of a list in another order. */
import { BIGINT, type Call, listOf } from '../../../planner/index.ts';
import type { Emitter, Value } from '../../values/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { constantAt, constantText, type Overload, scalar } from '../overloads.ts';
import { countValue, isNullElement, type List } from './elements.ts';
import { alsoArray, generic } from './signatures.ts';
import { type Ordering, parseOrdering } from './sort-key.ts';
import { SpanArray } from './span-array.ts';

type Gives = 'elements' | 'positions';

function sort(e: Emitter, list: List, { isDescending, nullsFirst }: Ordering, gives: Gives): Value {
  const { f } = e;
  const sorted = SpanArray.of(e, list).sorted(isDescending);
  const built = new BytesBuilder(e, list.length);
  for (const takesNulls of [nullsFirst, !nullsFirst]) {
    f.for(0, sorted.count, (index) => {
      const span = sorted.at(index);
      f.if(isNullElement(span.start).eq(takesNulls ? 1 : 0), () =>
        gives === 'elements' ? built.addSpan(span) : built.add(countValue(f, span.position.add(1)), BIGINT),
      );
    });
  }
  return built.list();
}

/** `words` come before those of the call, and each leaves room for one fewer. */
function sorts(gives: Gives, ...words: string[]): Overload[] {
  const orderingOf = ({ args }: Call): Ordering => {
    const given = args.slice(1).map(constantText);
    return parseOrdering(given.includes(undefined) ? undefined : [...words, ...given].join(' '));
  };
  const forms = [['T[]'], ['T[]', 'VARCHAR'], ['T[]', 'VARCHAR', 'VARCHAR']] as const;
  return forms
    .slice(0, forms.length - words.length)
    .map((form) =>
      generic(form, gives === 'elements' ? listOf : listOf(BIGINT), (e, [list], call) =>
        sort(e, list, orderingOf(call), gives),
      ),
    );
}

function reverse(e: Emitter, [list]: readonly [List]): Value {
  const spans = SpanArray.of(e, list);
  const built = new BytesBuilder(e, list.length);
  e.f.for(0, spans.count, (index) => built.addSpan(spans.at(spans.count.sub(1).sub(index))));
  return built.list();
}

export const SORTING_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('list_sort', sorts('elements'), {
    ...constantAt(1, 2),
    ...alsoArray('list_sort'),
    about:
      "The elements in order. Two constants may follow: `'ASC'` or `'DESC'`, then `'NULLS FIRST'` or `'NULLS LAST'`.",
    example: ["list_sort([2, NULL, 3], 'DESC')", '[3, 2, NULL]'],
  }),
  scalar('list_reverse_sort', sorts('elements', 'desc'), {
    ...constantAt(1),
    ...alsoArray('list_reverse_sort'),
    about: "The elements in descending order. `'NULLS FIRST'` or `'NULLS LAST'` may follow.",
    example: ['list_reverse_sort([2, NULL, 3])', '[3, 2, NULL]'],
  }),
  scalar('list_grade_up', sorts('positions'), {
    ...constantAt(1, 2),
    ...alsoArray('list_grade_up', 'grade_up'),
    about: 'As `list_sort`, but gives the positions of the elements.',
    example: ['list_grade_up([30, 10, 20])', '[2, 3, 1]'],
  }),
  scalar('list_reverse', [generic(['T[]'], listOf, reverse)], {
    ...alsoArray('list_reverse'),
    about: 'The elements from last to first.',
    example: ['list_reverse([1, 2, 3])', '[3, 2, 1]'],
  }),
];
