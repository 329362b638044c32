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

const LARGE_ROWS = 50_000;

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
    // Its rows may be summed before the join.
    name: 'totals of a large table',
    weight: 6,
    when: (_, facts) => facts.rows >= LARGE_ROWS,
    make(scope, facts) {
      const { dice } = scope;
      const { name, type } = dice.choose(facts.columns.toReversed());
      const alias = dice.name('d');
      const keys = `(SELECT ${name} AS k, count(*) % 3 AS g FROM ${facts.sql} GROUP BY 1 HAVING count(*) > 1) ${alias}`;
      const join = `${dice.pick(['JOIN', 'LEFT JOIN', 'RIGHT JOIN'])} ${keys} ON ${name} = ${alias}.k`;
      const group: Column = dice.chance(0.5)
        ? { name: `${alias}.k`, type }
        : { name: `${alias}.g`, type: 'big' };
      const columns = [total(scope, facts, dice.pick<Type>(['big', 'huge', 'int'])), group];
      return { rest: `FROM ${facts.sql} ${join} GROUP BY ${group.name}`, columns, rows: facts.rows };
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

function partner(scope: Scope, facts: Relation): Relation {
  return source({ ...scope, queryDepth: 0, budget: scope.budget / Math.max(1, facts.rows) });
}

function total(scope: Scope, facts: Relation, type: Type): Column {
  return { name: aggregateCall(over(scope, facts), type, Infinity), type };
}
