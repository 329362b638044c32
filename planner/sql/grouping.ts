/** GROUP BY. ROLLUP, CUBE and their products arrive spelt out, as a list of sets. */
import { partsOf } from './collections.ts';
import type { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';
import { parseExpression } from './expressions.ts';
import { listEnds } from './query.ts';
import type { Expression, Select } from './syntax.ts';

const MAX_SETS = 4096;

type GroupingSet = readonly Expression[];

export function parseGroupBy(cursor: Cursor): Pick<Select, 'groupBy' | 'groupingSets'> {
  cursor.expect('by');
  if (cursor.acceptOneOf('all', '*')) return { groupBy: 'all' };
  const factors = cursor.list(
    () => parseElement(cursor),
    () => listEnds(cursor),
  );
  if (factors.every((sets) => sets.length === 1)) return { groupBy: factors.flat(2) };
  const sets = product(cursor, factors);
  const groupBy = [...new Set(sets.flat())];
  return { groupBy, groupingSets: sets.map((set) => set.map((expr) => groupBy.indexOf(expr))) };
}

function checkSetCount(cursor: Cursor, count: number): void {
  if (count > MAX_SETS)
    throw errorAt('LIMIT_EXCEEDED', `GROUP BY has more than ${MAX_SETS} grouping sets`, cursor.peek(-1));
}

function product(cursor: Cursor, factors: readonly (readonly GroupingSet[])[]): readonly GroupingSet[] {
  checkSetCount(
    cursor,
    factors.reduce((count, { length }) => count * length, 1),
  );
  return factors.reduce(
    (sets, factor) => sets.flatMap((set) => factor.map((more) => [...set, ...more])),
    [[]],
  );
}

function parseElement(cursor: Cursor): readonly GroupingSet[] {
  if (cursor.accept('grouping', 'sets')) {
    return cursor.nested(1, () => cursor.parenthesized(() => parseElement(cursor)).flat());
  }
  const isCube = cursor.sees('cube', '(');
  if (!isCube && !cursor.sees('rollup', '(')) return [parseSet(cursor)];
  cursor.next();
  const parts = cursor.parenthesized(() => parseSet(cursor));
  if (isCube)
    return product(
      cursor,
      parts.map((part) => [part, []]),
    );
  checkSetCount(cursor, parts.length + 1);
  return [...parts.map((_, dropped) => parts.slice(0, parts.length - dropped).flat()), []];
}

function parseSet(cursor: Cursor): GroupingSet {
  return cursor.accept('(', ')') ? [] : partsOf(parseExpression(cursor));
}
