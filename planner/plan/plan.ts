import type { AggregateSignature, Rounds, Table } from './catalog.ts';
import type { ColumnId, ColumnRef, Expr } from './expression.ts';
import { type SqlType } from './types.ts';
import type { WindowCall } from './window.ts';

interface Node<Kind extends string> {
  readonly kind: Kind;
  /** Every child lives here, so that one function can visit or rewrite any plan. */
  readonly inputs: readonly Plan[];
}

/** Gives `column` the value of `expr`. A column that only passes through is assigned to itself. */
export interface Assignment {
  readonly column: ColumnRef;
  readonly expr: Expr;
}

/** What Pinot's hints ask of a scan. The binder has checked them against its table. */
export interface ScanHints {
  /** From `partition_size`: the most classes to deal its buckets into. It divides their number. */
  readonly classes?: number;
  /** From `is_colocated_by_join_keys='false'`: it is read as if its table had no buckets, but is still pruned. */
  readonly isNeverColocated?: boolean;
  /** From `is_replicated`: it need not be bucketed like the tables that it joins. */
  readonly isReplicated?: boolean;
}

export interface Scan extends Node<'scan'> {
  readonly table: Table;
  /** `index` is the position in the table. */
  readonly columns: readonly { readonly column: ColumnRef; readonly index: number }[];
  readonly filters: readonly Expr[];
  readonly hints?: ScanHints;
  /**
   * Set when stages are cut: the positions in `table.segments` of those that pruning has left. A colocated scan has a
   * list for each of its stage's classes, and any other scan one list.
   */
  readonly segments?: readonly (readonly number[])[];
  /** Set when stages are cut: for each of the table's files, whether its path proves that no row of it matches. */
  readonly prunedFiles?: readonly boolean[];
  /** Set when stages are cut: rows that a join above would drop, which the scan may drop for it. */
  readonly runtimeFilters?: readonly {
    readonly id: number;
    readonly column: ColumnRef;
    /** Each class has one of its own. */
    readonly isPerClass?: boolean;
  }[];
}

interface Colocatable {
  /** Set when stages are cut: it starts afresh for each class of its stage. */
  readonly isPerClass?: boolean;
}

/** With no columns and one row, this is what `SELECT 1` reads. With no rows, it is an empty result. */
export interface Values extends Node<'values'> {
  readonly columns: readonly ColumnRef[];
  /** Only constants, once the plan is optimized. */
  readonly rows: readonly (readonly Expr[])[];
}

/** A predicate that can fail sees only the rows that passed those before it. */
export interface Filter extends Node<'filter'> {
  readonly predicates: readonly Expr[];
}

/** Yields exactly these columns. */
export interface Project extends Node<'project'> {
  readonly assignments: readonly Assignment[];
}

export type JoinType =
  | 'inner'
  | 'left'
  | 'right'
  | 'full'
  /** Left rows with a match, or without one. */
  | 'semi'
  | 'anti'
  /** The same for right rows, so that the smaller side can build. */
  | 'rightSemi'
  | 'rightAnti'
  /** Every left row once, with a boolean. */
  | 'mark'
  /** A left join that fails on a second match: a scalar subquery. */
  | 'single';

/** `inputs` is `[left, right]`. The right side builds and the left probes. */
export interface Join extends Node<'join'>, Colocatable {
  readonly type: JoinType;
  readonly conditions: readonly Expr[];
  /**
   * The mark is the three-valued OR of `test` over the right rows that meet the conditions.
   * `EXISTS` tests TRUE, and `x IN (SELECT y …)` tests `x = y`.
   */
  readonly mark?: { readonly column: ColumnRef; readonly test: Expr };
  /** Set when stages are cut. */
  readonly runtimeFilters?: readonly RuntimeFilter[];
  /** Set when stages are cut: two keys that meet in one class are equal, or at least this far apart. */
  readonly keySpacing?: number;
  /** Set when stages are cut: the query has sorted the probe, so each row's pairs must come before the next row's. */
  readonly isProbeSorted?: boolean;
}

/** The values that one key took in a finished build, sent to scans on the probe side. */
export interface RuntimeFilter {
  readonly id: number;
  /** An expression of the build side. */
  readonly key: Expr;
  /** A build of more rows than this would let too much through to pay for its filter. */
  readonly maxBuildRows: number;
}

export interface AggregateCall {
  readonly column: ColumnRef;
  readonly fn: AggregateSignature;
  /** `count(*)` has none. */
  readonly args: readonly Expr[];
  /** Always false once the plan is optimized. */
  readonly distinct: boolean;
  readonly filter?: Expr;
}

/** With no groups it yields one row, even over no input. */
export interface Aggregate extends Node<'aggregate'>, Colocatable {
  readonly groups: readonly Assignment[];
  readonly calls: readonly AggregateCall[];
  /**
   * Set when stages are cut. A partial aggregate yields each call's running state under the call's
   * column, perhaps several times for a group; the final one merges them.
   */
  readonly phase?: 'partial' | 'final';
}

export interface SortKey {
  readonly column: ColumnRef;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Sort extends Node<'sort'> {
  readonly keys: readonly SortKey[];
  /** Makes it a top-N. */
  readonly limit?: number;
}

/** Yields its input's columns and one more for each call. With no partition and no order, rows keep their order. */
export interface Window extends Node<'window'>, Colocatable {
  readonly partition: readonly ColumnRef[];
  readonly order: readonly SortKey[];
  readonly calls: readonly WindowCall[];
}

/** Repeats each row for each element of its longest list. Shorter lists, and NULL ones, are padded with NULL. */
export interface Unnest extends Node<'unnest'> {
  /** Each `expr` is a list, and its `column` gets the elements. */
  readonly lists: readonly Assignment[];
}

export interface Limit extends Node<'limit'> {
  /** Infinity when there is only an offset. */
  readonly count: number;
  readonly offset: number;
}

/** UNION ALL. `sources[i][c]` is the column of input `i` that becomes `columns[c]`, and has its type. */
export interface Union extends Node<'union'> {
  readonly columns: readonly ColumnRef[];
  readonly sources: readonly (readonly ColumnRef[])[];
  /** Makes the second input a recursive step. Only the binder meets this. */
  readonly rounds?: Rounds;
}

/** Reads other stages, one edge after another. It appears only once stages are cut. */
export interface Receive extends Node<'receive'> {
  readonly columns: readonly ColumnRef[];
  readonly edges: readonly number[];
}

export type Plan =
  Scan | Values | Filter | Project | Join | Aggregate | Sort | Window | Unnest | Limit | Union | Receive;

/** A plan with the columns that the user asked for, in order. A column may appear twice. */
export interface Query {
  readonly plan: Plan;
  readonly outputs: readonly { readonly name: string; readonly column: ColumnRef }[];
}

/** A query's outputs, each under its column's own name. */
export function asOutputs(columns: readonly ColumnRef[]): Query['outputs'] {
  return columns.map((column) => ({ name: column.name, column }));
}

/** The name and the type of each output. */
export function headingsOf({ outputs }: Pick<Query, 'outputs'>): { name: string; type: SqlType }[] {
  return outputs.map(({ name, column }) => ({ name, type: column.type }));
}

export function filter(input: Plan, predicates: readonly Expr[]): Plan {
  return predicates.length === 0 ? input : { kind: 'filter', inputs: [input], predicates };
}

export function project(input: Plan, assignments: readonly Assignment[]): Project {
  return { kind: 'project', inputs: [input], assignments };
}

export function passThrough(column: ColumnRef): Assignment {
  return { column, expr: column };
}

export function join(type: JoinType, left: Plan, right: Plan, conditions: readonly Expr[]): Join {
  return { kind: 'join', type, inputs: [left, right], conditions };
}

const outputs = new WeakMap<Plan, readonly ColumnRef[]>();

export function outputsOf(plan: Plan): readonly ColumnRef[] {
  let columns = outputs.get(plan);
  if (columns === undefined) {
    columns = computeOutputs(plan);
    outputs.set(plan, columns);
  }
  return columns;
}

export function outputIds(plan: Plan): Set<ColumnId> {
  return new Set(outputsOf(plan).map((column) => column.id));
}

function computeOutputs(plan: Plan): readonly ColumnRef[] {
  switch (plan.kind) {
    case 'scan':
      return plan.columns.map(({ column }) => column);
    case 'values':
    case 'union':
    case 'receive':
      return plan.columns;
    case 'project':
      return plan.assignments.map(({ column }) => column);
    case 'aggregate':
      return [...plan.groups, ...plan.calls].map(({ column }) => column);
    case 'window':
      return [...outputsOf(plan.inputs[0]), ...plan.calls.map(({ column }) => column)];
    case 'unnest':
      return [...outputsOf(plan.inputs[0]), ...plan.lists.map(({ column }) => column)];
    case 'join':
      return joinOutputs(plan);
    case 'filter':
    case 'sort':
    case 'limit':
      return outputsOf(plan.inputs[0]);
  }
}

function joinOutputs({ type, inputs, mark }: Join): readonly ColumnRef[] {
  const [left, right] = inputs.map(outputsOf);
  if (mark !== undefined) return [...left, mark.column];
  if (type === 'semi' || type === 'anti') return left;
  if (type === 'rightSemi' || type === 'rightAnti') return right;
  return [...left, ...right];
}
