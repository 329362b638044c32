/**
 * Makes a script: a few tables, and a few queries over them.
 *
 *   types.ts, tables.ts, layouts.ts           the data
 *   scalars.ts, aggregates.ts, windows.ts     templates of calls
 *   expressions.ts, subqueries.ts             productions of values
 *   sources.ts, queries.ts, keyed.ts          productions of relations
 */
import type { Dice } from '../dice.ts';
import type { Script, Statement } from '../script.ts';
import { approximateCall } from './aggregates.ts';
import { expression, instantiate, operand } from './expressions.ts';
import { laidOut, onBucketKeys } from './keyed.ts';
import { scheme } from './layouts.ts';
import { filtered, query, selectList, totalOrder } from './queries.ts';
import { APPROXIMATE, FALLIBLE } from './scalars.ts';
import { anyType, choose, flat, type Production, produce, type Relation, type Scope } from './scope.ts';
import { LARGE_ROWS, totalsOfManyRows } from './shapes.ts';
import { table } from './tables.ts';
import { fill } from './templates.ts';
import type { Type } from './types.ts';

/** Most are small, since every answer is compared row by row a dozen times. */
const ROW_BUDGETS = [150_000, 30_000, 10_000, 10_000, 10_000, 10_000];

/** Those that both engines have, and that change answers. */
const SETTINGS = [
  { name: "default_null_order = 'nulls_first'" },
  { name: "TimeZone = 'America/New_York'" },
  { name: "TimeZone = 'Asia/Kolkata'" },
];

/** What only the outermost query can do, since nothing is computed from its rows. */
const OUTERMOST: readonly Production<string>[] = [
  { name: 'unordered', weight: 12, make: (scope) => query(scope).sql },
  {
    name: 'bucket keys',
    weight: 14,
    when: (scope) => laidOut(scope).length > 0,
    make: (scope) => `FROM ${onBucketKeys(scope).sql}`,
  },
  {
    name: 'totals of many rows',
    weight: 6,
    when: ({ budget }) => budget >= 2 * LARGE_ROWS,
    make: totalsOfManyRows,
  },
  {
    name: 'ORDER BY',
    weight: 4,
    make(scope) {
      const { sql, columns } = query(scope);
      return `FROM (${sql}) ORDER BY ${totalOrder(scope, columns.slice(0, scope.dice.int(1, 4)))}`;
    },
  },
  {
    name: 'approximate aggregate',
    make(scope) {
      const { from, within } = filtered(scope);
      return `SELECT ${expression(flat(within), anyType(within))}, ${approximateCall(within)} ${from} GROUP BY ALL`;
    },
  },
  {
    name: 'approximate function',
    weight: 0.5,
    make(scope) {
      const { from, within } = filtered({ ...scope, budget: 3000 });
      const { name } = choose(
        scope,
        APPROXIMATE.map((template) => ({ name: template })),
      );
      return `SELECT ${fill(name, within, 'double', operand)} ${from}`;
    },
  },
  {
    // Here an operator sees exactly the rows of the answer, so both engines must fail or neither.
    name: 'fallible output',
    make(scope) {
      const { from, within } = filtered({ ...scope, budget: 3000 });
      const type = anyType(within, Object.keys(FALLIBLE) as Type[]);
      return `SELECT ${instantiate(FALLIBLE, { ...flat(within), depth: 1 }, type)} ${from}`;
    },
  },
  {
    // Which rows a sample takes is open, but not how many.
    name: 'sample',
    weight: 0.3,
    make(scope) {
      const { sql } = query(scope);
      return `SELECT count(*) FROM (FROM (${sql}) USING SAMPLE ${scope.dice.pick([1, 5, 3000])} ROWS)`;
    },
  },
  {
    name: 'expressions',
    weight: 3,
    make(scope) {
      const { from, within } = filtered({ ...scope, queryDepth: 0, budget: 3000 });
      return `SELECT ${selectList(within, undefined, (type) => expression({ ...within, depth: 3 }, type)).list} ${from}`;
    },
  },
];

export function outermostScope(dice: Dice, without: RegExp | undefined, tables: readonly Relation[]): Scope {
  return {
    dice,
    without,
    tables,
    columns: [],
    outer: [],
    queryDepth: 0,
    depth: 2,
    budget: 10_000,
    mayFail: false,
  };
}

export function generateScript(dice: Dice, without?: RegExp): Script {
  const tables: Relation[] = [];
  const scope = outermostScope(dice, without, tables);
  const shared = dice.maybe('layouts', 0.6, () => scheme(scope));
  const setUp = dice.part('tables', () =>
    dice.many('table', 1, 3, () => {
      const { relation, statements } = table(scope, shared);
      tables.push(relation);
      return statements;
    }),
  );
  const disk = dice.maybe('disk', 0.25, (): Statement[] => [
    ...(dice.maybe('checkpoint', 0.6, () => [{ sql: 'CHECKPOINT', isQuery: false }]) ?? []),
    { sql: '', isQuery: false, reopens: true },
  ]);
  const settings = dice.maybe('setting', 0.15, () => [
    { sql: `SET ${choose(scope, SETTINGS).name}`, isQuery: false },
  ]);
  const view = dice.maybe('view', 0.15, () => {
    const definition = query({ ...scope, queryDepth: 1 });
    const name = dice.name('view');
    tables.push({ ...definition, sql: name });
    return [{ sql: `CREATE VIEW ${name} AS ${definition.sql}`, isQuery: false }];
  });
  const queries = dice.many('statement', 1, 12, (): Statement => {
    const mayFail = dice.chance(0.1);
    const queryDepth = dice.pick([3, 2, 2, 1, 1]);
    const budget = Math.max(dice.pick(ROW_BUDGETS), ...tables.map(({ rows }) => rows));
    return {
      sql: produce(OUTERMOST, { ...scope, mayFail, queryDepth, budget, mayCallUser: true }),
      isQuery: true,
      mayFail,
    };
  });
  return renumbered([...setUp.flat(), ...(disk ?? []), ...(settings ?? []), ...(view ?? []), ...queries]);
}

/** Turns `t_205` into `t1`, so that a shrunk script reads well. */
function renumbered(script: Script): Script {
  const numbers = new Map<string, Map<string, number>>();
  const rename = (_: string, prefix: string, id: string): string => {
    const known = numbers.get(prefix) ?? new Map<string, number>();
    numbers.set(prefix, known.set(id, known.get(id) ?? known.size + 1));
    return `${prefix}${known.get(id)}`;
  };
  const renamed = (sql: string): string => sql.replace(/\b([a-z]+)_(\d+)\b/g, rename);
  return script.map((statement) => ({
    ...statement,
    sql: renamed(statement.sql),
    flatSql: statement.flatSql && renamed(statement.flatSql),
  }));
}
