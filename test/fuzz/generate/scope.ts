/** What a production can see, and what it gives. */
import type { Dice, Weighted } from '../dice.ts';
import { TYPE_NAMES, TYPES, type Type } from './types.ts';

export interface Column {
  /** Within a relation, its bare name. Within a scope, any SQL that reads it. */
  readonly name: string;
  readonly type: Type;
}

/** A table, a query or what follows FROM. */
export interface Relation {
  readonly sql: string;
  readonly columns: readonly Column[];
  /** It has no more rows than this. */
  readonly rows: number;
  /** Of a stored table, in a script whose tables are laid out. */
  readonly layout?: Layout;
}

export interface Layout {
  /** What follows the columns in CREATE TABLE. */
  readonly sql: string;
  readonly key: Column;
  readonly buckets?: number;
  /** What a filter must test for a pruner to have work. The first is the key. */
  readonly tested: readonly Tested[];
  readonly partitions: readonly Tested[];
}

/** An expression, and some constants that it may equal. */
export interface Tested {
  readonly sql: string;
  readonly constants: readonly string[];
}

export interface Scope {
  readonly dice: Dice;
  readonly without: RegExp | undefined;
  readonly tables: readonly Relation[];
  readonly columns: readonly Column[];
  /** The columns of the queries around this one. */
  readonly outer: readonly Column[];
  /** How many more levels of queries and joins, and of expressions, may follow. */
  readonly queryDepth: number;
  readonly depth: number;
  /** The most rows that a relation made here may have. It keeps joins and subqueries from exploding. */
  readonly budget: number;
  /** Whether an expression here may be one that fails on some values. */
  readonly mayFail: boolean;
  readonly mayCallUser?: boolean;
}

export interface Production<Made, Args extends unknown[] = []> extends Weighted {
  readonly when?: (scope: Scope, ...args: Args) => boolean;
  readonly make: (scope: Scope, ...args: Args) => Made;
}

/** The first production must fit everywhere, and lead to no other of its table: shrinking falls back on it. */
export function produce<Made, Args extends unknown[]>(
  productions: readonly Production<Made, Args>[],
  scope: Scope,
  ...args: Args
): Made {
  const fitting = productions.filter(({ when }) => when?.(scope, ...args) ?? true);
  return choose(scope, fitting).make(scope, ...args);
}

export function choose<Option extends Weighted>(
  { dice, without }: Scope,
  options: readonly Option[],
): Option {
  return dice.choose(
    without ? options.filter(({ name }, index) => index === 0 || !without.test(name)) : options,
  );
}

/** Mostly the type of some column in sight. */
export function anyType(scope: Scope, among: readonly Type[] = TYPE_NAMES): Type {
  const seen = scope.columns.length > 0 ? scope.columns : scope.tables.flatMap(({ columns }) => columns);
  const options = among.map((name) => ({
    name,
    weight: TYPES[name].weight + (seen.some(({ type }) => type === name) ? 12 : 0),
  }));
  return choose(scope, options).name;
}

export function canNest({ queryDepth }: Scope): boolean {
  return queryDepth > 0;
}

export function deeper(scope: Scope): Scope {
  return { ...scope, queryDepth: scope.queryDepth - 1 };
}

/** For expressions over the rows of a relation. */
export function over(scope: Scope, { columns, rows }: Pick<Relation, 'columns' | 'rows'>): Scope {
  return { ...scope, columns, depth: 2, budget: scope.budget / Math.max(1, rows) };
}

/** For a query that may read the columns in sight. */
export function inside(scope: Scope): Scope {
  return { ...deeper(scope), columns: [], outer: [...scope.columns, ...scope.outer] };
}

/** For expressions with no subquery and no outer column. */
export function flat(scope: Scope): Scope {
  return { ...scope, queryDepth: 0, outer: [] };
}

export function aliased(alias: string, { sql, columns, rows }: Relation): Relation {
  return {
    sql: `${sql} ${alias}`,
    columns: columns.map(({ name, type }) => ({ name: `${alias}.${name}`, type })),
    rows,
  };
}

export function names(columns: readonly Column[]): string {
  return columns.map(({ name }) => name).join(', ');
}

/** Joins the clauses that are there. */
export function clauses(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}

export const SET_OPERATORS = [
  'UNION ALL',
  'UNION ALL',
  'UNION',
  'EXCEPT',
  'EXCEPT ALL',
  'INTERSECT',
  'INTERSECT ALL',
];
