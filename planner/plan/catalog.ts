/** What the planner may ask of the world. The layers above implement these. */
import type { ColumnRef, Constant, Expr } from './expression.ts';
import type { Query } from './plan.ts';
import type { Datum, Range, SqlType } from './types.ts';

export interface ColumnStatistics {
  /** False is a promise: the scan fails before it yields a NULL. */
  readonly nullable: boolean;
  /** A promise too, for exact types. */
  readonly range?: Range;
  /** An estimate. */
  readonly distinct?: number;
}

export interface TableColumn {
  readonly name: string;
  readonly type: SqlType;
  readonly statistics: ColumnStatistics;
  /** The name of a file's type that we cannot read. Using such a column is NOT_SUPPORTED. */
  readonly unsupportedType?: string;
}

/** Anything that a scan reads, as of one moment: a stored table, files or a series. */
export interface Table {
  readonly name: string;
  readonly columns: readonly TableColumn[];
  /** An estimate. */
  readonly rows: number;
  /** How many pieces can be scanned at once. */
  readonly morsels: number;
  /** About how many nanoseconds it takes to read a value, if it must be decoded. */
  readonly valueCost?: number;
  /** Of a stored table. */
  readonly definition?: TableDefinition;
  /** Of a stored table, in the order of its rows. */
  readonly segments?: readonly SegmentFacts[];
  /** Of files whose footers describe them: what is certain without reading a row. */
  readonly summary?: {
    readonly rows: bigint;
    extreme(column: number, end: 'min' | 'max'): Datum | undefined;
  };
  /** Of `range` and its like. */
  readonly series?: Series;
  /** Of files: the value in each, if the column is made from their paths. */
  pathValues?(column: number): readonly Datum[] | undefined;
  /** Of a file that may have more columns than a sample showed: the statement has a `*` over it. */
  noteStar?(): void;
  /** Of a stored table: the same with one more column, a BIGINT that names each row to the statement that changes it. */
  withRowIds?(): Table;
  /** Set on a table that the binder makes up. Whoever runs the statement computes it, and scans that instead. */
  readonly recipe?: Recipe;
}

export interface Series {
  readonly start: bigint;
  readonly step: bigint;
  readonly count: bigint;
}

/** It promises nothing of its rows, so a plan that is made over it holds whatever they come to be. */
export function standIn(
  name: string,
  columns: readonly Pick<TableColumn, 'name' | 'type'>[],
  rows = 1,
): Table {
  const described = columns.map((column) => ({
    name: column.name,
    type: column.type,
    statistics: { nullable: true },
  }));
  return { name, columns: described, rows, morsels: 1 };
}

export interface ColumnDefinition {
  readonly name: string;
  readonly type: SqlType;
  readonly notNull: boolean;
  /** As SQL. */
  readonly default?: string;
}

export interface TableDefinition {
  readonly columns: readonly ColumnDefinition[];
  /** Each lists positions in `columns`. Rows with a NULL in a key never clash. */
  readonly keys: readonly { readonly kind: 'PRIMARY KEY' | 'UNIQUE'; readonly columns: readonly number[] }[];
  /** There is a partition for each combination of these expressions' values. */
  readonly partitionBy?: readonly { readonly sql: string; readonly type: SqlType }[];
  readonly distribution?: Distribution;
}

/** Which bucket a row belongs to. Where one count divides another, a bucket of the first is some of the second's. */
export interface Distribution {
  readonly method: 'hash' | 'modulo';
  /** Positions in the table. */
  readonly columns: readonly number[];
  readonly buckets: number;
}

/** All the rows of a segment have one place. A table without a layout has bucket 0 and no partition values. */
export interface Place {
  readonly bucket: number;
  readonly partition: readonly Datum[];
}

/** What is known of a segment without reading it. */
export interface SegmentFacts extends Place {
  /** Those that are not deleted. */
  readonly liveRows: number;
  /** Of a column of an exact type, NULLs aside. Undefined proves nothing. */
  rangeOf(column: number): Range | undefined;
}

/** What a recursive step scans for the rows of the last round, and for those of all rounds so far. */
export interface Rounds {
  readonly latest: Table;
  readonly earlier: Table;
}

export type Recipe =
  /** It becomes a spool, unless several queries of the statement read it. */
  | { readonly kind: 'once'; readonly query: Query }
  /** The rows of `start`, then those of `step`, round after round until it yields none. */
  | (Rounds & { readonly kind: 'recursive'; readonly start: Query; readonly step: Query })
  /** A table of `Rounds`. */
  | { readonly kind: 'round' };

export interface View {
  /** The text of its query, which is bound anew at each use. */
  readonly sql: string;
  readonly columnNames: readonly string[];
}

/** The settings that have a say in a query's answer. */
export interface Meaning {
  readonly integerDivision: boolean;
  readonly defaultNullOrder: 'nulls_first' | 'nulls_last';
  readonly timeZone: string;
}

export interface RefreshRequest {
  readonly method: 'auto' | 'incremental' | 'partitions' | 'complete';
  readonly mayFallBack: boolean;
}

export type RefreshTrigger =
  { readonly kind: 'manual' | 'commit' } | { readonly kind: 'schedule'; readonly everyMs: number };

export interface MaterializedView extends View {
  readonly isDeferred: boolean;
  readonly request: RefreshRequest;
  readonly trigger: RefreshTrigger;
  /** The name of one of its columns. */
  readonly partitionBy?: string;
  readonly minMaxRepair: boolean;
  /** Those of the session that created it, so that its query means the same whoever refreshes it. */
  readonly settings: Meaning;
}

/** What a table is, if it holds the rows of a materialized view. */
export interface Materialization {
  readonly view: MaterializedView;
  /** Its row of `ivm_mv_status`, by column. Undefined if it is not incremental. */
  status(): Readonly<Record<string, Datum>> | undefined;
}

export type Relation = (
  | { readonly kind: 'table'; readonly table: Table; readonly materialized?: Materialization }
  | { readonly kind: 'view'; readonly view: View }
) & { readonly isTemporary?: boolean };

export interface TableArguments {
  /** A list, such as `['a.csv', 'b.csv']`, is an array. */
  readonly positional: readonly (Constant | readonly Constant[])[];
  /** Keyed in lower case. */
  readonly named: ReadonlyMap<string, Constant | readonly Constant[]>;
}

export interface Loading {
  readonly table: Table;
  /** For each column to fill, the position of the table's that fills it. */
  readonly origins: readonly number[];
}

/** The types to cast a call's arguments to, and the type it then returns. */
export interface Resolution {
  readonly parameters: readonly SqlType[];
  readonly returns: SqlType;
}

interface Signature {
  /** In lower case. Operators go by their symbol: `+`, `||`. */
  readonly name: string;
  /** The accepted calls, for error messages: `round(DECIMAL, INTEGER)`. */
  readonly forms: readonly string[];
  /** Undefined when no form takes these arguments. May throw a SqlError that says more. */
  resolve(args: readonly Expr[], names?: ArgumentNames): Resolution | undefined;
}

/** For each argument, the `name` of `name := value`, if it has one. */
export type ArgumentNames = readonly (string | undefined)[];

export interface ScalarSignature extends Signature {
  /** A NULL argument makes the result NULL. */
  readonly strict: boolean;
  readonly volatile: boolean;
  readonly canFail: boolean;
  /** For one that can fail only with some arguments, such as a pattern that varies by row. */
  readonly canFailWith?: (args: readonly Expr[]) => boolean;
  /** The program has defined it, in JavaScript. */
  readonly isUsers?: boolean;
  /** Other functions of this name, to try in turn when this one does not take the arguments. */
  readonly namesakes?: readonly ScalarSignature[];
  /** Whether the argument at this position, if it is constant, must be evaluated before `resolve` sees it. */
  readonly readsConstant?: (position: number) => boolean;
  /** Without this, a named argument is refused. */
  readonly takesNames?: boolean;
  /**
   * Set when the second argument is a lambda: the types of the parameters that it may have, given the list's.
   * `resolve` then sees the list and the lambda's body.
   */
  lambdaParameters?(list: SqlType, initial?: SqlType): readonly SqlType[] | undefined;
}

/** Aggregates skip rows in which an argument is NULL, unless they say otherwise. */
export interface AggregateSignature extends Signature {
  /** The result over no rows. */
  readonly overNothing: Datum;
  /** DISTINCT changes nothing, as with `min`. */
  readonly ignoresDuplicates: boolean;
  /** Some NULL arguments count, as with `list`. */
  readonly keepsNulls?: boolean;
  /**
   * Set when the order of the rows matters: the aggregate to use under ORDER BY. It takes one more argument,
   * the BLOB that `create_sort_key` makes of the keys.
   */
  readonly ordered?: AggregateSignature;
  /**
   * Builds constant arguments, such as a quantile's fraction, into an aggregate of its own, which has a name of
   * its own and takes the other arguments. It runs before `resolve`. `valueOf` fails if it is given no constant.
   */
  specialize?(
    args: readonly Expr[],
    valueOf: (arg: Expr) => Constant,
  ): { readonly fn: AggregateSignature; readonly args: readonly Expr[] };
}

export interface Functions {
  scalar(name: string): ScalarSignature | undefined;
  aggregate(name: string): AggregateSignature | undefined;
  /** One that the program has defined. Where a query writes its name, it hides any that is built in. */
  user?(name: string): ScalarSignature | undefined;
  names(): readonly string[];
  canCast(from: SqlType, to: SqlType): boolean;
  /** Evaluates expressions that read no column. One that fails gives its error in its place. */
  evaluate(exprs: readonly Expr[]): (Datum | Error)[];
  /** The same for one expression, compiled once, over rows that give a value to each of its columns. */
  evaluateOver(
    expr: Expr,
    columns: readonly ColumnRef[],
    rows: readonly (readonly Datum[])[],
  ): (Datum | Error)[];
}

/** Names arrive as written; lookups ignore case. */
export interface Catalog {
  readonly functions: Functions;
  relation(name: string): Relation | undefined;
  relationNames(): readonly string[];
  /** Calls `describe`, whose lookups read no rows. For a catalog that notes what a query reads. */
  describing?<Result>(construct: string, describe: () => Result): Result;
  /** `FROM 'path'`. Undefined if the name does not look like a file's. */
  file(path: string): Table | undefined;
  /** Undefined if there is no such function. */
  tableFunction(name: string, args: TableArguments): Table | undefined;
  tableFunctionNames(): readonly string[];
  /** What COPY … FROM scans to fill these columns. Only the catalog of a whole statement is asked. */
  load?(path: string, options: TableArguments['named'], columns: readonly ColumnDefinition[]): Loading;
  /**
   * The rows of a query that binding cannot go on without, such as the values of a PIVOT. It may throw, run the
   * query, and have the statement bound again, which then asks the same questions in the same order.
   */
  answer(query: Query): readonly (readonly Datum[])[];
}
