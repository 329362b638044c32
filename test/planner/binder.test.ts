import { describe, expect, test } from 'vitest';
import { functions } from '../../operators/functions/index.ts';
import {
  BIGINT,
  bind,
  ColumnIds,
  closest,
  columnsIn,
  constant,
  expressionsOf,
  INTEGER,
  outputsOf,
  parse,
  typeName,
  VARCHAR,
  visitPlan,
} from '../../planner/index.ts';

const column = (name, type, more = {}) => ({ name, type, statistics: { nullable: true }, ...more });
const table = (name, ...columns) => ({
  kind: 'table',
  table: { name, columns, rows: 10, morsels: 1, definition: { columns, keys: [] } },
});
const view = (sql) => ({ kind: 'view', view: { sql, columnNames: [] } });

const RELATIONS = {
  t: table('t', column('a', INTEGER), column('b', INTEGER), column('Label', VARCHAR)),
  u: table('u', column('a', BIGINT), column('c', INTEGER)),
  flights: table('flights', column('delay', INTEGER), column('legs', VARCHAR, { unsupportedType: 'LIST' })),
  stale: view('SELECT\n\n gone FROM t'),
  ping: view('FROM pong'),
  pong: view('FROM ping'),
};

const catalog = {
  functions,
  relation: (name) => RELATIONS[name.toLowerCase()],
  relationNames: () => Object.keys(RELATIONS),
  file: () => undefined,
  tableFunction: () => undefined,
  tableFunctionNames: () => ['range'],
};

function bound(text, options = {}) {
  const defaults = { parameters: [], integerDivision: false, defaultNullOrder: 'nulls_last', now: 0n };
  return bind(parse(text)[0], catalog, { ...defaults, ...options }, new ColumnIds());
}

function failure(text, options) {
  try {
    bound(text, options);
  } catch (error) {
    return error;
  }
  return expect.fail(`${text.slice(0, 200)} was bound`);
}

/** Checks on the way that each column is made once, and read only where an input has it. */
function nodesOf(text, options) {
  const nodes = [];
  const made = new Set();
  visitPlan(bound(text, options).query.plan, (node) => {
    const available = columnsIn(node.inputs.flatMap(outputsOf));
    expect([...columnsIn(expressionsOf(node))].filter((id) => !available.has(id))).toEqual([]);
    const own = outputsOf(node).filter(({ id }) => !available.has(id));
    expect(own.filter(({ id }) => made.has(id))).toEqual([]);
    columnsIn(own, made);
    nodes.push(node);
  });
  return nodes;
}

const repeat = (count, make, separator = '') =>
  Array.from({ length: count }, (_, i) => make(i)).join(separator);

describe('result columns', () => {
  test.each([
    [
      'SELECT label, (t.A), a + 1, count(*) FROM t GROUP BY ALL',
      'Label VARCHAR; a INTEGER; (a + 1) INTEGER; count_star() BIGINT',
    ],
    [
      'SELECT -2147483648, 2147483648, 0.50, 1e3',
      '-2147483648 INTEGER; 2147483648 BIGINT; 0.50 DECIMAL(3,2); 1e3 DOUBLE',
    ],
    ["VALUES (1, NULL), (2.5, 'x')", 'col0 DECIMAL(11,1); col1 VARCHAR'],
    ['FROM (SELECT a, a, a AS a_1, A FROM t)', 'a INTEGER; a_1 INTEGER; a_1_1 INTEGER; a_2 INTEGER'],
    ['FROM t FULL JOIN u USING (a)', 'a BIGINT; b INTEGER; Label VARCHAR; c INTEGER'],
    ['FROM u SEMI JOIN t USING (a)', 'a BIGINT; c INTEGER'],
    ['SELECT a, b FROM t UNION SELECT a, c::TEXT FROM u', 'a BIGINT; b VARCHAR'],
    ['SELECT delay FROM flights', 'delay INTEGER'],
  ])('%s', (text, expected) => {
    const columns = bound(text).query.outputs.map(({ name, column }) => `${name} ${typeName(column.type)}`);
    expect(columns.join('; ')).toBe(expected);
  });
});

describe('errors', () => {
  test.each([
    ['SELECT a,\n  lable FROM t', 2, 3, 'Did you mean "Label"?'],
    ['SELECT 1 FROM flihgts', 1, 15, 'Did you mean "flights"?'],
    ['SELECT cuont(*) FROM t', 1, 8, 'Did you mean "count" or "cot"?'],
    ['SELECT 1::intger', 1, 11, 'Did you mean "integer"?'],
    ['FROM rnage(3)', 1, 6, 'Did you mean "range"?'],
    ['SELECT flight.delay FROM flights', 1, 8, 'Did you mean "flights"?'],
    ['INSERT INTO t (labl) VALUES (1)', 1, 16, 'Did you mean "Label"?'],
    ['SELECT a FROM t, u', 1, 8, 'Write t.a or u.a.'],
    ['SELECT zzz FROM u', 1, 8, 'The columns are a, c.'],
    ['SELECT a, b FROM t GROUP BY a', 1, 11, 'Add it to GROUP BY, or write GROUP BY ALL.'],
  ])('%j', (text, line, column, hint) => {
    expect(failure(text)).toMatchObject({ code: 'QUERY_VALIDATION', line, column, hint });
  });

  test('a fault in a view is reported where the view is used', () => {
    const message = 'In view "stale": Column "gone" does not exist';
    expect(failure('FROM stale')).toMatchObject({ message, line: 1, column: 6 });
    expect(failure('FROM ping').message).toContain('refers to itself');
  });

  test('a column of a type that we lack fails only when used', () => {
    expect(failure('SELECT legs FROM flights').code).toBe('NOT_SUPPORTED');
    expect(failure('FROM flights').code).toBe('NOT_SUPPORTED');
  });

  test('nothing is suggested for a name that resembles none', () => {
    expect(closest('threads', ['memoryLimit', 'timeoutMs'])).toBeUndefined();
    expect(closest('x', ['a'])).toBeUndefined();
    expect(closest('orderkey', ['l_partkey', 'l_orderkey'])).toBe('l_orderkey');
  });
});

describe('options', () => {
  const list = [constant(1n, INTEGER), constant(2n, INTEGER)];

  test.each(['a = ANY($1)', 'a IN $1', 'a IN (?)'])('a list parameter in %s', (condition) => {
    const { predicates } = nodesOf(`FROM t WHERE ${condition}`, { parameters: [list] }).find(
      ({ kind }) => kind === 'filter',
    );
    expect(predicates).toMatchObject([{ kind: 'in', values: [1n, 2n] }]);
  });

  test('a parameter that is missing, and one that is a list', () => {
    expect(failure('SELECT $2', { parameters: [list[0]] }).message).toContain('$2 has no value');
    expect(bound('SELECT $1', { parameters: [list] }).query.outputs[0].column.type.kind).toBe('list');
  });

  test('settings and the clock', () => {
    expect(bound('SELECT 7 / 2', { integerDivision: true }).query.outputs[0].column.type).toEqual(INTEGER);
    expect(
      bound('SELECT 1 ORDER BY 1', { defaultNullOrder: 'nulls_first' }).query.plan.keys[0].nullsFirst,
    ).toBe(true);
    const { assignments } = bound('SELECT now(), current_date', { now: -1n }).query.plan;
    expect(functions.evaluate(assignments.map(({ expr }) => expr))).toEqual([-1n, -1n]);
  });

  test.each([
    ['SET x = 2', 2n],
    ['SET x TO -0.5', -0.5],
    ['SET x = auto', 'auto'],
    ['SET x = on', 'on'],
    ['SET x = true', true],
    ['RESET x', undefined],
  ])('%s', (text, value) => {
    expect(bound(text)).toEqual({ kind: 'set', name: 'x', value });
  });
});

describe('decorrelation', () => {
  const readsOfOuter = (text) => nodesOf(text).filter((node) => node.table?.name === 't').length;

  test.each([
    'EXISTS (FROM u WHERE u.a = t.a AND c <> b)',
    'b IN (SELECT c + t.a FROM u WHERE c > t.a)',
    'b < (SELECT count(*) + t.b FROM u WHERE u.a = t.a)',
    'b < (SELECT sum(c * t.b) FROM u WHERE c = t.b)',
    'b = (SELECT c FROM u WHERE u.a = t.a ORDER BY c LIMIT 1)',
    'b IN (SELECT c FROM u WHERE c = t.a UNION SELECT delay FROM flights WHERE delay = t.a)',
    'EXISTS (FROM u WHERE c = b AND NOT EXISTS (SELECT 1 FROM flights WHERE delay > b))',
  ])('needs no domain for %s', (condition) => {
    expect(readsOfOuter(`FROM t WHERE ${condition}`)).toBe(1);
  });

  test('the domains of many subqueries do not contain each other', () => {
    const subquery = (i) => `(SELECT count(*) FROM u WHERE c < b + ${i})`;
    expect(readsOfOuter(`SELECT ${repeat(30, subquery, ', ')} FROM t`)).toBe(31);
    expect(readsOfOuter(`FROM t WHERE ${repeat(30, (i) => `a < ${subquery(i)}`, ' AND ')}`)).toBe(31);
  });

  test('a subquery that an alias repeats gets columns of its own', () => {
    const nodes = nodesOf('SELECT (SELECT max(c) FROM u WHERE c < b) AS m FROM t WHERE m > 0');
    expect(nodes.filter((node) => node.table?.name === 'u')).toHaveLength(2);
  });
});

describe('size', () => {
  const N = 20_000;

  test.each(
    Object.entries({
      parentheses: `SELECT ${'('.repeat(N)}1${')'.repeat(N)}`,
      negations: `SELECT ${'NOT '.repeat(N)}true`,
      sums: `SELECT 1${' + 1'.repeat(N)}`,
      casts: `SELECT 1${'::INT'.repeat(N)}`,
      calls: `SELECT ${'abs('.repeat(N)}1${')'.repeat(N)}`,
      subqueries: `SELECT ${'(SELECT '.repeat(N)}1${')'.repeat(N)}`,
      'derived tables': `${'FROM ('.repeat(N)}FROM t${')'.repeat(N)}`,
      'parenthesized tables': `FROM ${'('.repeat(N)}t${')'.repeat(N)}`,
      'nested WITH': `${'WITH x AS ('.repeat(N)}FROM t${') FROM x'.repeat(N)}`,
      joins: `SELECT 1 FROM t${', t'.repeat(N)}`,
      'mixed set operations': `SELECT 1${' UNION SELECT 1 EXCEPT SELECT 1'.repeat(N / 4)}`,
      intersections: `SELECT 1${' INTERSECT SELECT 1'.repeat(N / 4)}`,
      'a key of a union': `SELECT 1 UNION SELECT 2 ORDER BY 1${' + 1'.repeat(N)}`,
      'a WITH query that is never read': `SELECT (WITH x AS (SELECT 1${' + 1'.repeat(N)}) SELECT 1)`,
      'subqueries side by side': `SELECT ${repeat(1000, () => '(SELECT max(a) FROM t)', ', ')}`,
      'a chain of WITH': `WITH q0 AS (FROM t)${repeat(2000, (i) => `, q${i + 1} AS (FROM q${i})`)} FROM q2000`,
      'WITH that doubles': `WITH q0 AS (FROM t)${repeat(40, (i) => `, q${i + 1} AS (FROM q${i} UNION ALL FROM q${i})`)} FROM q40`,
      'aliases that double': `SELECT a AS x0${repeat(40, (i) => `, x${i} + x${i} AS x${i + 1}`)} FROM t`,
      'a chain of aliases': `SELECT a AS x0${repeat(2000, (i) => `, x${i} + 1 AS x${i + 1}`)} FROM t`,
      'a chain of windows': `SELECT count(*) OVER w600 FROM t WINDOW w0 AS ()${repeat(600, (i) => `, w${i + 1} AS (w${i})`)}`,
      'a chain of UNNEST': `SELECT unnest([1]) AS x0${repeat(600, (i) => `, unnest([x${i}]) AS x${i + 1}`)}`,
      'lambdas that double': `SELECT ${'list_reduce([1, 2], lambda x, y: 0.5 * '.repeat(24)}1${')'.repeat(24)}`,
      'PIVOT that doubles': `FROM t ${'PIVOT (max(a) FOR b IN (1 AS a, 2 AS b)) '.repeat(24)}`,
      'NULLIF that doubles': `SELECT ${'nullif('.repeat(60)}a${', 1)'.repeat(60)} FROM t`,
    }),
  )('too much is refused: %s', (_, text) => {
    expect(failure(text)).toMatchObject({ code: 'LIMIT_EXCEEDED', line: 1 });
  });

  test.each(
    Object.entries({
      'an IN list': [`FROM t WHERE a IN (${repeat(100_000, (i) => i, ',')})`, 3],
      alternatives: [`FROM t WHERE ${repeat(5000, (i) => `a = ${i}`, ' OR ')}`, 3],
      columns: [`FROM (SELECT ${repeat(2000, (i) => `a + ${i} AS c${i}`, ', ')} FROM t)`, 3],
      rows: [`VALUES ${repeat(N, (i) => `(${i}, 'x')`, ', ')}`, 1],
      branches: [repeat(500, () => 'FROM t', ' UNION ALL '), 1001],
      tables: [`SELECT 1 FROM ${repeat(64, (i) => `t t${i}`, ', ')}`, 128],
    }),
  )('what programs generate is bound: %s', (_, [text, nodes]) => {
    expect(nodesOf(text)).toHaveLength(nodes);
  });
});
