import { USER_CALLS } from '../user-functions.ts';
import { FALLIBLE, FUNCTIONS, OPERATORS } from './scalars.ts';
import { anyType, type Column, canNest, choose, type Production, produce, type Scope } from './scope.ts';
import { subquery } from './subqueries.ts';
import { fill, type Templates, templatesFor } from './templates.ts';
import { literal, TYPES, type Type, valuesOf, widest } from './types.ts';

const EXPRESSIONS: readonly Production<string, [Type]>[] = [
  {
    name: 'column',
    weight: 10,
    when: ({ columns }, type) => has(columns, type),
    make: (scope, type) => columnOf(scope, scope.columns, type),
  },
  { name: 'constant', weight: 2, make: constant },
  { name: 'null', weight: 0.15, make: (_, type) => `NULL::${widest(type)}` },
  {
    name: 'outer column',
    weight: 3,
    when: ({ outer }, type) => has(outer, type),
    make: (scope, type) => columnOf(scope, scope.outer, type),
  },
  fromTemplates('operator', 4, OPERATORS),
  fromTemplates('function', 3, FUNCTIONS),
  fromTemplates('fallible', 2, FALLIBLE),
  fromTemplates('user function', 1, USER_CALLS),
  {
    name: 'subquery',
    weight: 0.8,
    when: (scope) => canNest(scope) && scope.budget >= 1,
    make: (scope, type) => subquery(scope, type),
  },
];

export function expression(scope: Scope, type: Type): string {
  return scope.dice.part(type, () => produce(EXPRESSIONS, { ...scope, depth: scope.depth - 1 }, type));
}

/** Never a bare literal, which in GROUP BY and ORDER BY is a position or an error. */
export function key(scope: Scope, type: Type): string {
  const sql = expression(scope, type);
  return /^(\(?-?\d+\)?|'([^']|'')*'|true|false)$/.test(sql) ? `${sql}::${widest(type)}` : sql;
}

const LENIENT_TESTS = ['IS NOT NULL', '<>', '<>'];
const TESTS = ['IS NULL', ...LENIENT_TESTS, '>=', '>=', '<=', '<=', '>', '='];

const PREDICATES: readonly Production<string>[] = [
  { name: 'any predicate', make: (scope) => expression(scope, 'bool') },
  { name: 'column test', weight: 4, make: columnTest },
  {
    name: 'two tests',
    weight: 2,
    make: (scope) => `${columnTest(scope)} AND ${columnTest(scope, LENIENT_TESTS)}`,
  },
  {
    name: 'alternatives',
    weight: 1.5,
    make(scope) {
      const [a, b, c, d] = scope.dice.many('test', 4, 4, () => columnTest(scope));
      return `((${a} AND ${b}) OR (${scope.dice.chance(0.4) ? a : c} AND ${d}))`;
    },
  },
  { name: 'test', weight: 6, make: (scope) => instantiate(OPERATORS, { ...scope, depth: 1 }, 'bool') },
  {
    name: 'subquery',
    weight: 4,
    when: (scope) => canNest(scope) && scope.budget >= 1,
    make: (scope) => subquery(scope, 'bool'),
  },
  {
    name: 'correlation',
    weight: 10,
    when: ({ outer }) => outer.length > 0,
    make: (scope) => comparison(scope, scope.columns, scope.outer),
  },
];

export function predicate(scope: Scope): string {
  return scope.dice.part('predicate', () => {
    const sql = produce(PREDICATES, scope);
    // One that reads no column keeps all rows or none, and too many answers would be empty.
    const isConstant = !scope.columns.some(({ name }) => sql.includes(name));
    const other = scope.dice.maybe('or else', isConstant ? 0.9 : 0.3, () => columnTest(scope, LENIENT_TESTS));
    return other === undefined ? sql : `(${sql} OR ${other})`;
  });
}

/** What a scan can skip segments by, and a join can pass to its other side. */
function columnTest(scope: Scope, tests = TESTS): string {
  const { name, type } = scope.dice.choose(scope.columns.toReversed());
  const test = scope.dice.pick(tests);
  return `${name} ${test}${test.startsWith('IS') ? '' : ` ${constant(scope, type)}`}`;
}

/** Compares something of one side with something of the other, mostly columns and mostly for equality. */
export function comparison(
  scope: Scope,
  left: readonly Column[],
  right: readonly Column[],
  operators: readonly string[] = ['=', '=', '=', '=', '=', 'IS NOT DISTINCT FROM', '<', '>=', '<>'],
): string {
  const shared = [...new Set(left.map(({ type }) => type))].filter((type) => has(right, type));
  const type = anyType(scope, shared.length > 0 ? shared : ['int']);
  const operator = scope.dice.pick(operators);
  const [a, b] = [left, right].map((columns) =>
    scope.dice.part('side', () => {
      const side = { ...scope, columns, outer: [], queryDepth: 0, depth: 2 };
      return scope.dice.chance(0.2) || !has(columns, type)
        ? expression(side, type)
        : columnOf(side, columns, type);
    }),
  );
  return `(${a} ${operator} ${b})`;
}

export function instantiate(templates: Templates, scope: Scope, type: Type): string {
  return fill(choose(scope, templatesFor(templates, type)).name, scope, type, operand);
}

/** A template may put a subscript after a hole, which must not be read as part of a cast's type. */
export function operand(scope: Scope, type: Type): string {
  const sql = expression(scope, type);
  return /::(\w+\[\]|MAP\([^()]*\))$/.test(sql) ? `(${sql})` : sql;
}

function fromTemplates(name: string, weight: number, templates: Templates): Production<string, [Type]> {
  return {
    name,
    weight,
    when: ({ depth, mayFail, mayCallUser }, type) =>
      depth >= 0 &&
      (templates !== FALLIBLE || mayFail) &&
      (templates !== USER_CALLS || mayCallUser === true) &&
      templatesFor(templates, type).length > 0,
    make: (scope, type) => instantiate(templates, scope, type),
  };
}

export function constant({ dice }: Scope, type: Type): string {
  const declared = dice.chance(0.25) ? dice.pick(Object.keys(TYPES[type].declared)) : widest(type);
  return literal(dice.pick(dice.chance(0.3) ? valuesOf(type, declared) : TYPES[type].common), declared);
}

export function columnOf({ dice }: Scope, columns: readonly Column[], type: Type): string {
  return dice.choose(columns.filter((column) => column.type === type)).name;
}

function has(columns: readonly Column[], type: Type): boolean {
  return columns.some((column) => column.type === type);
}
