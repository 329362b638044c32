/** Queries that chance alone would seldom make, and that some rewrite or exchange waits for. */
import { aggregateCall } from './aggregates.ts';
import { comparison, expression } from './expressions.ts';
import { selectList } from './queries.ts';
import {
  aliased,
  anyType,
  type Column,
  flat,
  names,
  over,
  type Production,
  produce,
  type Relation,
  type Scope,
} from './scope.ts';
import { source } from './sources.ts';
import type { Type } from './types.ts';

/** All that follows the select list, and what that list may read. */
interface Shape {
  readonly rest: string;
  readonly columns: readonly Column[];
  readonly rows: number;
}

/** The optimizer sums fewer rows only after their join. */
export const LARGE_ROWS = 50_000;

const SHAPES: readonly Production<Shape, [Relation]>[] = [
  {
    // Enough groups to be shuffled by hash.
    name: 'many groups',
    make(scope, facts) {
      const [id, ...others] = facts.columns;
      const drawn = scope.dice.many('key', 1, 2, () => scope.dice.choose(others.length > 0 ? others : [id]));
      const keys = [...new Set(scope.dice.chance(0.6) ? [...drawn, id] : drawn)];
      const columns = [...keys, total(scope, facts, anyType(scope))];
      return { rest: `FROM ${facts.sql} GROUP BY ${names(keys)}`, columns, rows: facts.rows };
    },
  },
  {
    name: 'totals over a join',
    weight: 0.4,
    make(scope, facts) {
      const { dice } = scope;
      const other = partner(scope, facts);
      const group = dice.choose(other.columns);
      const on = dice.chance(0.5)
        ? `${facts.columns[0].name} % 5 = ${expression(flat(over(scope, other)), 'int')}`
        : comparison(scope, facts.columns.slice(1), other.columns, ['=']);
      const columns = [total(scope, facts, dice.pick<Type>(['big', 'huge', 'int'])), group];
      const join = dice.pick(['JOIN', 'LEFT JOIN', 'RIGHT JOIN']);
      return {
        rest: `FROM ${facts.sql} ${join} ${other.sql} ON ${on} GROUP BY ${group.name}`,
        columns,
        rows: other.rows + 1,
      };
    },
  },
  {
    name: 'rows without a match',
    weight: 0.6,
    make(scope, facts) {
      const other = partner(scope, facts);
      const on = comparison(scope, facts.columns, other.columns, ['=']);
      const tested = scope.dice.chance(0.4) ? scope.dice.choose(other.columns) : other.columns[0];
      const rest = `FROM ${facts.sql} LEFT JOIN ${other.sql} ON ${on} WHERE ${tested.name} IS NULL`;
      return { rest, columns: facts.columns, rows: facts.rows * Math.max(1, other.rows) };
    },
  },
];

export function largest({ tables, budget }: Scope): Relation | undefined {
  return tables.filter(({ rows }) => rows <= budget).sort((a, b) => b.rows - a.rows)[0];
}

export function shaped(scope: Scope, wanted: readonly Type[] | undefined): Relation {
  const facts = aliased(scope.dice.name('f'), largest(scope) ?? scope.tables[0]);
  const { rest, columns, rows } = produce(SHAPES, scope, facts);
  const after = { ...flat(scope), columns, depth: 0 };
  const selected = selectList(after, wanted, (type) => expression(after, type));
  return { sql: `SELECT ${selected.list} ${rest}`, columns: selected.columns, rows };
}

/**
 * Totals of many rows with few keys, which may be summed before their join. Few tables are that large, so this repeats
 * a table's rows. The keys come from the same table, and so are known to match.
 */
export function totalsOfManyRows(scope: Scope): string {
  const { dice } = scope;
  const stored = scope.tables.filter(({ columns }) => columns[0].name === 'id');
  const table = stored[dice.int(0, stored.length - 1)];
  const [alias, other] = [dice.name('f'), dice.name('d')];
  const copies = Math.ceil((1.5 * LARGE_ROWS) / Math.max(1, table.rows));
  // A computed column keeps the product together when joins are ordered.
  const repeated = `(SELECT ${names(table.columns)}, (id + i) % 7 AS n FROM ${table.sql}, range(${copies}) r(i))`;
  const columns: Column[] = [{ name: 'n', type: 'big' }, ...table.columns];
  const facts = aliased(alias, { sql: repeated, columns, rows: copies * table.rows });
  const { name } = dice.choose(table.columns.toReversed());
  const keys = `(SELECT ${name} AS k, count(*) % 3 AS g FROM ${table.sql} WHERE id % 5 <> 1 GROUP BY 1) ${other}`;
  const join = `${dice.pick(['JOIN', 'LEFT JOIN', 'RIGHT JOIN'])} ${keys} ON ${alias}.${name} = ${other}.k`;
  const group = `${other}.${dice.pick(['g', 'k'])}`;
  const totals = dice.many('total', 1, 2, () => {
    const value = dice.choose(facts.columns).name;
    const usual = ['count(*)', `count(${value})`, `min(${value})`, `max(${value})`, `avg(${alias}.id)`];
    return dice.chance(0.3)
      ? total(scope, facts, dice.pick<Type>(['big', 'huge', 'int'])).name
      : dice.pick(usual);
  });
  return `SELECT ${group}, sum(${alias}.n), ${totals.join(', ')} FROM ${facts.sql} ${join} GROUP BY ${group}`;
}

function partner(scope: Scope, facts: Relation): Relation {
  return source({ ...scope, queryDepth: 0, budget: scope.budget / Math.max(1, facts.rows) });
}

function total(scope: Scope, facts: Relation, type: Type): Column {
  return { name: aggregateCall(over(scope, facts), type, Infinity), type };
}
