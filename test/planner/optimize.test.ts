/** The plans that the optimizer chooses, over tables that have statistics and no rows. */
import { describe, expect, test, vi } from 'vitest';
import { atOnce } from '../../planner/pausable.ts';
import { functions } from '../../operators/functions/index.ts';
import { bind } from '../../planner/bind/index.ts';
import {
  type Catalog,
  ColumnIds,
  DATE,
  type Datum,
  datumKey,
  decimal,
  type Expr,
  estimateRows,
  expressionsOf,
  INTEGER,
  optimize,
  outputsOf,
  type Plan,
  parse,
  type SqlType,
  type Table,
  TIMESTAMP,
  VARCHAR,
  visitPlan,
} from '../../planner/index.ts';

function column(name: string, distinct: number, type: SqlType = INTEGER, nullable = false) {
  const range = type.kind === 'varchar' ? undefined : { min: 1n, max: BigInt(distinct) };
  return { name, type, statistics: { nullable, distinct, range } };
}

function table(name: string, rows: number, ...columns: ReturnType<typeof column>[]): Table {
  return { name, rows, morsels: 1, columns };
}

const TABLES = [
  table(
    'sales',
    1_000_000,
    column('s_item', 10_000),
    column('s_shop', 100),
    column('s_buyer', 50_000, INTEGER, true),
    column('price', 10_000, decimal(9, 2)),
    column('sold', 1000, DATE),
    column('paid', 1_000_000, TIMESTAMP),
    column('note', 1_000_000, VARCHAR),
  ),
  table('items', 10_000, column('item', 10_000), column('brand', 50), column('code', 10_000, VARCHAR)),
  table('shops', 100, column('shop', 100), column('city', 10)),
  table('stock', 40_000, column('k_item', 10_000), column('k_shop', 100)),
];

function planOf(sql: string, options = {}): Plan {
  const catalog: Catalog = {
    functions,
    relation: (name) => ({ kind: 'table', table: TABLES.find((candidate) => candidate.name === name)! }),
    relationNames: () => [],
    file: () => undefined,
    tableFunction: () => undefined,
    tableFunctionNames: () => [],
  };
  const ids = new ColumnIds();
  const settings = {
    parameters: [],
    integerDivision: false,
    defaultNullOrder: 'nulls_last',
    now: 0n,
  } as const;
  const bound = bind(parse(sql)[0], catalog, settings, ids);
  if (bound.kind !== 'query') throw new Error('Not a query');
  return atOnce(
    optimize(bound.query, { functions, ids, joinOrder: 'auto', disabledRewrites: [], ...options }),
  ).plan;
}

function shown(value: Datum): string {
  return typeof value === 'string' ? value : datumKey(value);
}

function text(expr: Expr): string {
  if (expr.kind === 'column') return expr.name;
  if (expr.kind === 'constant') return shown(expr.value);
  if (expr.kind === 'compare') return expr.args.map(text).join(` ${expr.op} `);
  const name = expr.kind === 'call' ? expr.fn.name : expr.kind;
  return `${name}(${[...expr.args.map(text), ...(expr.kind === 'in' ? expr.values.map(shown) : [])].join(', ')})`;
}

/** Operators and scan filters, without the projections. A join's second input builds. */
function outline(plan: Plan): string {
  if (plan.kind === 'project') return outline(plan.inputs[0]);
  if (plan.kind === 'scan')
    return plan.table.name + plan.filters.map((filter) => `[${text(filter)}]`).join('');
  const name =
    plan.kind === 'join' ? plan.type : plan.kind === 'sort' && plan.limit ? `top${plan.limit}` : plan.kind;
  return `${name}(${plan.inputs.map(outline).join(', ')})`;
}

function nodes(plan: Plan): Plan[] {
  const all: Plan[] = [];
  visitPlan(plan, (node) => all.push(node));
  return all;
}

const OUTLINES: Record<string, [string, string][]> = {
  'scans see a column against a constant': [
    [`FROM sales WHERE sold < DATE '1970-01-10' + INTERVAL 1 DAY`, 'sales[sold < 10]'],
    [`FROM sales WHERE sold < TIMESTAMP '1970-01-10 12:00:00'`, 'sales[sold <= 9]'],
    ['FROM sales WHERE 2.005 < price', 'sales[price > 200]'],
    ['FROM sales WHERE s_shop IN (1, 2.5, 3.0)', 'sales[in(s_shop, 1, 3)]'],
    ['FROM sales WHERE year(sold) <= 1970', 'sales[sold < 365]'],
    [`FROM sales WHERE paid::DATE > '1970-01-01'`, 'sales[paid >= 86400000000]'],
    ['FROM sales WHERE NOT (s_shop <> 1 AND s_shop <> 2) AND 1 = 1', 'sales[in(s_shop, 1, 2)]'],
    [`FROM sales WHERE note LIKE '%a%b' AND s_shop = 1`, 'sales[s_shop = 1][like(note, %a%b)]'],
  ],
  'filters move down': [
    ['FROM sales, shops WHERE s_shop = shop AND shop < 5', 'inner(sales[s_shop < 5], shops[shop < 5])'],
    [
      'FROM (SELECT city, count(*) AS n FROM shops GROUP BY 1) WHERE city = 1 AND n > 2',
      'filter(aggregate(shops[city = 1]))',
    ],
    [
      'FROM (SELECT shop FROM shops UNION ALL SELECT item FROM items) WHERE shop = 1',
      'union(shops[shop = 1], items[item = 1])',
    ],
    [
      'FROM sales, items WHERE (s_item = item AND brand = 1 AND s_shop = 2) OR (s_item = item AND brand = 3 AND s_shop = 4)',
      'inner(sales[in(s_shop, 2, 4)], items[in(brand, 1, 3)])',
    ],
    ['FROM sales JOIN shops ON s_shop = shop WHERE city * 2 > 7', 'inner(sales, shops[*(city, 2) > 7])'],
  ],
  'windows and UNNEST': [
    [
      'FROM (SELECT city, shop, rank() OVER (PARTITION BY city ORDER BY shop) FROM shops) WHERE city = 1 AND shop = 2',
      'filter(window(shops[city = 1]))',
    ],
    [
      'SELECT shop FROM (SELECT shop, rank() OVER (ORDER BY city) FROM shops) WHERE shop = 2',
      'shops[shop = 2]',
    ],
    [
      'FROM (SELECT shop, unnest([city, shop]) AS e FROM shops) WHERE shop = 2 AND e = 1',
      'filter(unnest(shops[shop = 2]))',
    ],
  ],
  'filters stay where moving them would show': [
    ['FROM sales JOIN items ON s_item = item WHERE code::INT > 7', 'filter(inner(sales, items))'],
    ['FROM sales, shops WHERE s_shop = shop AND random() < 0.5', 'filter(inner(sales, shops))'],
    ['FROM (FROM shops LIMIT 5) WHERE city = 1', 'filter(limit(shops))'],
    [
      'FROM sales LEFT JOIN shops ON s_shop = shop AND s_item = 1 AND city = 2',
      'left(sales, shops[city = 2])',
    ],
  ],
  'joins become plainer': [
    ['FROM sales LEFT JOIN shops ON s_shop = shop WHERE city = 2', 'inner(sales, shops[city = 2])'],
    ['FROM sales FULL JOIN shops ON s_shop = shop WHERE s_item = 2', 'left(sales[s_item = 2], shops)'],
    ['SELECT price FROM sales LEFT JOIN shops ON s_shop = shop WHERE shop IS NULL', 'anti(sales, shops)'],
    ['FROM sales WHERE s_shop NOT IN (SELECT shop FROM shops)', 'anti(sales, shops)'],
    ['FROM sales WHERE s_buyer NOT IN (SELECT shop FROM shops)', 'filter(mark(sales, shops))'],
    ['FROM sales WHERE price > (SELECT max(city) FROM shops)', 'inner(sales, aggregate(shops))'],
    [
      'FROM sales WHERE s_shop = (SELECT shop FROM shops WHERE city = 1)',
      'inner(sales, single(values(), shops[city = 1]))',
    ],
    [
      'FROM items WHERE (SELECT count(*) FROM shops WHERE city = brand) > 1',
      'inner(items, filter(aggregate(shops)))',
    ],
    ['SELECT (SELECT city FROM shops WHERE shop = s_shop) FROM sales', 'single(sales, shops)'],
  ],
  'the smaller side builds': [
    ['FROM shops JOIN sales ON s_shop = shop', 'inner(sales, shops)'],
    ['FROM shops LEFT JOIN sales ON s_shop = shop', 'right(sales, shops)'],
    ['FROM shops WHERE EXISTS (FROM sales WHERE s_shop = shop)', 'rightSemi(sales, shops)'],
    ['FROM shops WHERE NOT EXISTS (FROM sales WHERE s_shop = shop)', 'rightAnti(sales, shops)'],
    ['FROM (FROM shops ORDER BY city) JOIN sales ON s_shop = shop', 'inner(sort(shops), sales)'],
  ],
  'joins are ordered by cost': [
    [
      'FROM shops, items, sales WHERE s_shop = shop AND s_item = item AND brand = 1',
      'inner(inner(sales, items[brand = 1]), shops)',
    ],
    [
      'FROM sales, items WHERE s_item = item AND brand IN (SELECT shop FROM shops WHERE city = 1)',
      'inner(sales, semi(items, shops[city = 1]))',
    ],
    [
      'SELECT city, sum(price) FROM sales JOIN shops ON s_shop = shop GROUP BY 1',
      'aggregate(inner(aggregate(sales), shops))',
    ],
    [
      'SELECT sum(price) FROM sales JOIN shops ON s_shop = shop WHERE city = 1',
      'aggregate(inner(sales, shops[city = 1]))',
    ],
  ],
  'needless work goes': [
    ['SELECT shop + 1 FROM shops ORDER BY city LIMIT 3 OFFSET 2', 'limit(top5(shops))'],
    ['FROM sales JOIN shops ON s_shop = shop WHERE 1 = 0', 'values()'],
    ['FROM shops UNION ALL FROM shops WHERE NULL', 'shops'],
  ],
  'the engine gets only what it runs': [
    ['SELECT count(DISTINCT city), avg(shop) FROM shops', 'aggregate(aggregate(shops))'],
    [
      'SELECT count(DISTINCT city), count(DISTINCT shop) FROM shops',
      'aggregate(aggregate(inner(shops, values())))',
    ],
    ['SELECT min(DISTINCT city) FROM shops', 'aggregate(shops)'],
    ['VALUES (1), (1 + 1), (random()), (4)', 'union(values(), values(), values())'],
  ],
};

describe.each(Object.entries(OUTLINES))('%s', (_, cases) => {
  test.each(cases)('%s', (sql, expected) => expect(outline(planOf(sql))).toBe(expected));
});

test('joins stay as written on request', () => {
  const plan = planOf('FROM shops, sales WHERE s_shop = shop', { joinOrder: 'as_written' });
  expect(outline(plan)).toBe('inner(shops, sales)');
});

test('scans read, and builds copy, only the columns in use', () => {
  const all = nodes(planOf('SELECT count(price) FROM sales JOIN shops ON s_shop = shop WHERE city = 1'));
  const names = (plan: Plan) => outputsOf(plan).map(({ name }) => name);
  expect(all.filter(({ kind }) => kind === 'scan').map(names)).toEqual([['s_shop'], ['shop', 'city']]);
  expect(names(all.find(({ kind }) => kind === 'join')!.inputs[1])).toEqual(['shop']);
});

test('constants are evaluated in one call, or in none', () => {
  const evaluate = vi.fn((exprs: readonly Expr[]) => functions.evaluate(exprs));
  planOf('SELECT 1, shop FROM shops WHERE city = 2', { functions: { ...functions, evaluate } });
  expect(evaluate).not.toHaveBeenCalled();
  const plan = planOf(`SELECT 1 + 2 + 3, 'x'::INT FROM shops WHERE city = 2 * 2`, {
    functions: { ...functions, evaluate },
  });
  expect(evaluate).toHaveBeenCalledOnce();
  expect(nodes(plan).flatMap(expressionsOf).map(text)).toEqual(['6', 'cast(x)', 'city = 4']);
});

test.each([
  ['FROM sales WHERE s_item > 1000 AND s_item <= 2000', 100_000],
  ['FROM sales JOIN items ON s_item = item WHERE brand = 1', 20_000],
  ['FROM sales JOIN stock ON s_item = k_item AND s_shop = k_shop', 1_000_000],
  ['SELECT DISTINCT year(sold) FROM sales', 3],
])('%s is estimated at %d rows', (sql, rows) => {
  expect(estimateRows(planOf(sql))).toBeCloseTo(rows, 0);
});

test('a join of 64 tables has a key at every step', () => {
  const numbers = Array.from({ length: 64 }, (_, index) => index);
  const links = numbers.slice(1).map((n) => `t${((n - 1) * 7) % 64}.k_item = t${(n * 7) % 64}.k_shop`);
  const plan = planOf(
    `SELECT count(*) FROM ${numbers.map((n) => `stock t${n}`).join()} WHERE ${links.join(' AND ')}`,
  );
  const keys = nodes(plan).flatMap((node) => (node.kind === 'join' ? [node.conditions.length] : []));
  expect(keys).toEqual(new Array(63).fill(1));
});

test('projections that double an expression at each level are not inlined without end', () => {
  let query = 'SELECT shop AS a FROM shops';
  for (let level = 0; level < 50; level++) query = `SELECT a + a AS a FROM (${query})`;
  const plan = planOf(`FROM (${query}) JOIN items ON a = item WHERE a * 2 > 3`);
  expect(nodes(plan).flatMap(expressionsOf).map(text).join().length).toBeLessThan(5000);
});
