/** The syntax tree. Forms that only abbreviate others (`NOT IN`, `IS TRUE`, `EXTRACT`) arrive spelt out. */
import type { Comparison } from '../plan/index.ts';

/** Counted from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly at: Position;
}

export interface Identifier {
  readonly text: string;
  readonly at: Position;
}

/** `t.a` or `main.t`. */
export interface Name extends Node<'name'> {
  readonly parts: readonly string[];
}

export interface TypeName extends Identifier {
  readonly modifiers: readonly number[];
}

export interface FunctionCall extends Node<'call'> {
  /** In lower case. */
  readonly name: string;
  readonly args: readonly Expression[];
  readonly distinct?: boolean;
  readonly filter?: Expression;
}

/** Prefix or infix, by its symbol. LIKE is `~~`, and ILIKE `~~*`. */
export interface Operator extends Node<'operator'> {
  readonly symbol: string;
  readonly args: readonly Expression[];
}

export interface Case extends Node<'case'> {
  readonly operand?: Expression;
  readonly branches: readonly { readonly when: Expression; readonly result: Expression }[];
  readonly otherwise?: Expression;
}

export interface Between extends Node<'between'> {
  readonly operand: Expression;
  readonly low: Expression;
  readonly high: Expression;
}

export interface IntervalOf extends Node<'interval'> {
  readonly amount: Expression;
  /** Plural, in lower case. */
  readonly unit: string;
}

/** `x op ANY (subquery)`, which is also `IN` and, negated, `ALL`. */
export interface AnyRow extends Node<'anyRow'> {
  readonly op: Comparison;
  readonly operand: Expression;
  readonly query: Query;
}

/** The same over expressions, each of which may be a list. */
export interface AnyItem extends Node<'anyItem'> {
  readonly op: Comparison;
  readonly operand: Expression;
  readonly items: readonly Expression[];
}

export type Subquery = AnyRow | (Node<'subquery' | 'exists'> & { readonly query: Query });

export type Star = Node<'star'> & { readonly table?: string };

export type Expression =
  | Name
  | FunctionCall
  | Operator
  | Case
  | Between
  | IntervalOf
  | AnyItem
  | Subquery
  | Star
  | Node<'null'>
  | (Node<'boolean'> & { readonly value: boolean })
  | (Node<'number'> & { readonly text: string })
  | (Node<'string'> & { readonly value: string })
  | (Node<'parameter'> & { readonly number: number })
  | (Node<'list'> & { readonly items: readonly Expression[] })
  | (Node<'and' | 'or'> & { readonly args: readonly Expression[] })
  | (Node<'not'> & { readonly operand: Expression })
  | (Node<'isNull'> & { readonly operand: Expression; readonly negated: boolean })
  | (Node<'compare'> & { readonly op: Comparison; readonly left: Expression; readonly right: Expression })
  | (Node<'cast'> & { readonly operand: Expression; readonly type: TypeName; readonly orNull: boolean });

export interface Alias extends Identifier {
  readonly columns: readonly Identifier[];
}

export interface TableName extends Node<'table'> {
  readonly name: Name;
  readonly alias?: Alias;
}

export interface TableFunction extends Node<'function'> {
  readonly name: string;
  readonly args: readonly { readonly name?: Identifier; readonly value: Expression }[];
  readonly alias?: Alias;
}

export interface DerivedTable extends Node<'derived'> {
  readonly query: Query;
  readonly alias?: Alias;
}

export type JoinKind = 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti';

/** A comma or CROSS JOIN is an inner join with no constraint. */
export interface JoinedTables extends Node<'join'> {
  readonly type: JoinKind;
  readonly left: TableReference;
  readonly right: TableReference;
  readonly on?: Expression;
  readonly using?: readonly Identifier[] | 'natural';
}

export type TableReference = TableName | TableFunction | DerivedTable | JoinedTables;

export interface SelectItem {
  readonly expr: Expression;
  readonly alias?: string;
}

export interface Select extends Node<'select'> {
  readonly distinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: TableReference;
  readonly where?: Expression;
  readonly groupBy?: readonly Expression[] | 'all';
  readonly having?: Expression;
}

export interface ValuesList extends Node<'values'> {
  readonly rows: readonly (readonly Expression[])[];
}

/** A run of the same operator is one node. */
export interface SetOperation extends Node<'setOperation'> {
  readonly op: 'union all' | 'union' | 'intersect' | 'except';
  readonly operands: readonly QueryBody[];
}

export type QueryBody = Select | ValuesList | SetOperation | Query;

export interface OrderItem {
  /** ORDER BY ALL is a star. */
  readonly expr: Expression;
  readonly direction?: 'asc' | 'desc';
  readonly nulls?: 'first' | 'last';
}

export interface CommonTable {
  readonly name: Alias;
  readonly query: Query;
}

export interface Query extends Node<'query'> {
  readonly commonTables: readonly CommonTable[];
  readonly body: QueryBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit?: Expression;
  readonly offset?: Expression;
}

export interface ColumnDeclaration {
  readonly name: Identifier;
  readonly type: TypeName;
  readonly notNull: boolean;
}

interface Creation<Kind extends string> extends Node<Kind> {
  readonly name: Name;
  readonly onExisting: 'fail' | 'replace' | 'skip';
}

export interface CreateTable extends Creation<'createTable'> {
  readonly columns: readonly ColumnDeclaration[];
}

export interface CreateTableAs extends Creation<'createTableAs'> {
  readonly columnNames: readonly Identifier[];
  readonly query: Query;
}

export interface CreateView extends Creation<'createView'> {
  readonly columnNames: readonly Identifier[];
  readonly query: Query;
  readonly sql: string;
}

export interface Insert extends Node<'insert'> {
  readonly table: Name;
  readonly columnNames: readonly Identifier[];
  readonly query: Query;
}

export type Command =
  | Query
  | CreateTable
  | CreateTableAs
  | CreateView
  | Insert
  | (Node<'explain'> & { readonly analyze: boolean; readonly query: Query })
  | (Node<'drop'> & { readonly what: 'table' | 'view'; readonly name: Name; readonly ifExists: boolean })
  /** RESET has no value. */
  | (Node<'set'> & { readonly name: string; readonly value?: Expression });

export type Statement = Command & {
  /** The highest `$n`, or how many `?` there are. */
  readonly parameterCount: number;
};
