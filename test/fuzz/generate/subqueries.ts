/** Subqueries as expressions. Each may read the columns of all the queries around it. */
import { aggregateCall } from './aggregates.ts';
import { operand } from './expressions.ts';
import { direction, filtered, query, totalOrder } from './queries.ts';
import { anyType, inside, type Production, produce, type Scope } from './scope.ts';
import type { Type } from './types.ts';

const isTest = (_: Scope, type: Type): boolean => type === 'bool';

const SUBQUERIES: readonly Production<string, [Type]>[] = [
  {
    name: 'scalar aggregate',
    weight: 2,
    make(scope, type) {
      const { from, within, rows } = filtered(inside(scope));
      return `(SELECT ${aggregateCall(within, type, rows)} ${from})`;
    },
  },
  {
    name: 'scalar first row',
    make(scope, type) {
      const { sql, columns } = query(inside(scope), [type]);
      return `(FROM (${sql}) ORDER BY ${totalOrder(scope, columns)} LIMIT 1)`;
    },
  },
  {
    name: 'scalar of any rows',
    when: ({ mayFail }) => mayFail,
    make: (scope, type) => `(${query(inside(scope), [type]).sql})`,
  },
  {
    name: 'EXISTS',
    weight: 4,
    when: isTest,
    make: (scope) => `(${scope.dice.pick(['EXISTS', 'NOT EXISTS'])} (${query(inside(scope)).sql}))`,
  },
  { name: 'IN', weight: 4, when: isTest, make: (scope) => quantified(scope, ['IN', 'NOT IN']) },
  {
    name: 'IN of two columns',
    weight: 0.5,
    when: isTest,
    make(scope) {
      const types = [anyType(scope), anyType(scope)];
      const row = types.map((type) => operand(scope, type)).join(', ');
      return `((${row}) ${scope.dice.pick(['IN', 'NOT IN'])} (${query(inside(scope), types).sql}))`;
    },
  },
  {
    name: 'ARRAY of a subquery',
    weight: 3,
    when: (_, type) => type === 'ints',
    make(scope) {
      const { sql, columns } = query(inside(scope), ['int']);
      return `ARRAY(SELECT ${columns[0].name}::INTEGER FROM (${sql}) ORDER BY 1${direction(scope)} LIMIT 8)`;
    },
  },
  {
    name: 'ANY and ALL',
    weight: 3,
    when: isTest,
    make: (scope) =>
      quantified(
        scope,
        ['=', '<>', '<', '>='].flatMap((op) => [`${op} ANY`, `${op} ALL`]),
      ),
  },
];

export function subquery(scope: Scope, type: Type): string {
  return produce(SUBQUERIES, scope, type);
}

function quantified(scope: Scope, operators: readonly string[]): string {
  const type = anyType(scope);
  return `(${operand(scope, type)} ${scope.dice.pick(operators)} (${query(inside(scope), [type]).sql}))`;
}
