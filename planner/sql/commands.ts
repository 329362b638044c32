/** The syntax of whole statements. */
import type { RefreshRequest, RefreshTrigger } from '../plan/index.ts';
import type {
  CommonTable,
  Expression,
  Identifier,
  Name,
  Node,
  Position,
  Query,
  SelectItem,
  TableReference,
  TypeName,
} from './syntax.ts';

/** An expression that a table's definition keeps as text. */
export interface StoredExpression {
  readonly expr: Expression;
  readonly sql: string;
}

export interface ColumnDeclaration {
  readonly name: Identifier;
  readonly type: TypeName;
  readonly notNull: boolean;
  readonly default?: StoredExpression;
}

export interface KeyDeclaration {
  readonly at: Position;
  readonly kind: 'PRIMARY KEY' | 'UNIQUE';
  readonly columns: readonly Identifier[];
}

export interface DistributedBy {
  readonly at: Position;
  readonly method: 'hash' | 'modulo';
  readonly columns: readonly Identifier[];
  readonly buckets: { readonly count: number; readonly at: Position };
}

export interface Layout {
  readonly partitionBy?: readonly StoredExpression[];
  readonly distributedBy?: DistributedBy;
}

export interface Creation<Kind extends string> extends Node<Kind> {
  readonly name: Name;
  readonly onExisting: 'fail' | 'replace' | 'skip';
  readonly isTemporary: boolean;
}

export interface CreateTable extends Creation<'createTable'>, Layout {
  readonly columns: readonly ColumnDeclaration[];
  readonly keys: readonly KeyDeclaration[];
}

export interface CreateTableAs extends Creation<'createTableAs'>, Layout {
  readonly columnNames: readonly Identifier[];
  readonly query: Query;
  /** No SQL says so: the temporary table is for all sessions. */
  readonly isShared?: boolean;
}

export interface CreateView extends Creation<'createView'> {
  readonly columnNames: readonly Identifier[];
  readonly query: Query;
  readonly sql: string;
}

export interface ViewOptions {
  readonly isDeferred?: boolean;
  readonly request?: RefreshRequest;
  readonly trigger?: RefreshTrigger;
  readonly partitionBy?: Identifier;
  readonly minMaxRepair?: boolean;
}

export interface CreateMaterializedView extends Omit<CreateView, 'kind'>, Node<'createMaterializedView'> {
  readonly options: ViewOptions;
}

export interface Refresh extends Node<'refresh'> {
  readonly view: Name;
  /** Without one, the view's own. */
  readonly request?: RefreshRequest;
  readonly isExplained?: boolean;
}

/** `a = 1`, or `(a, b) = (1, 2)`. */
export interface SetClause {
  readonly columns: readonly Identifier[];
  readonly value: Expression;
}

export interface OnConflict {
  readonly at: Position;
  /** Of the key. With none, any key. */
  readonly columns: readonly Identifier[];
  /** `replace` sets every column that the INSERT lists. */
  readonly action: 'nothing' | 'replace' | readonly SetClause[];
  readonly where?: Expression;
}

interface RowChange<Kind extends string> extends Node<Kind> {
  readonly commonTables: readonly CommonTable[];
  readonly table: Name;
  readonly alias?: Identifier;
  readonly returning?: readonly SelectItem[];
}

export interface Insert extends RowChange<'insert'> {
  readonly byName: boolean;
  readonly columnNames: readonly Identifier[];
  /** DEFAULT VALUES has none. */
  readonly query?: Query;
  readonly onConflict?: OnConflict;
}

export interface Delete extends RowChange<'delete'> {
  /** USING. */
  readonly from?: TableReference;
  readonly where?: Expression;
}

export interface Update extends RowChange<'update'> {
  readonly set: readonly SetClause[];
  readonly from?: TableReference;
  readonly where?: Expression;
}

export type Change = Insert | Update | Delete;

export interface Truncate extends Node<'truncate'> {
  readonly table: Name;
  readonly partition?: readonly Expression[];
}

export interface CopyOption {
  readonly name: Identifier;
  /** A bare word is a string. */
  readonly value: Expression;
}

interface Copy<Kind extends string> extends Node<Kind> {
  readonly path: Expression;
  readonly options: readonly CopyOption[];
}

export interface CopyTo extends Copy<'copyTo'> {
  readonly query: Query;
}

export interface CopyFrom extends Copy<'copyFrom'> {
  readonly table: Name;
  readonly columnNames: readonly Identifier[];
}

export interface TransferDatabase extends Copy<'transfer'> {
  readonly verb: 'export' | 'import' | 'publish';
}

export type AlterAction =
  | { readonly kind: 'addColumn'; readonly column: ColumnDeclaration; readonly ifNotExists: boolean }
  | { readonly kind: 'dropColumn'; readonly column: Identifier; readonly ifExists: boolean }
  | { readonly kind: 'renameColumn'; readonly column: Identifier; readonly to: Identifier }
  | { readonly kind: 'renameTable'; readonly to: Identifier }
  | { readonly kind: 'setDefault'; readonly column: Identifier; readonly default?: StoredExpression }
  | { readonly kind: 'setNotNull'; readonly column: Identifier; readonly notNull: boolean }
  | { readonly kind: 'dropPartition'; readonly partition: readonly Expression[]; readonly ifExists: boolean };

export interface AlterTable extends Node<'alterTable'> {
  readonly table: Name;
  readonly ifExists: boolean;
  readonly action: AlterAction;
}

export type ObjectKind = 'table' | 'view' | 'materialized view';

export interface Drop extends Node<'drop'> {
  readonly what: ObjectKind;
  readonly name: Name;
  readonly ifExists: boolean;
}

export type Command =
  | Query
  | CreateTable
  | CreateTableAs
  | CreateView
  | CreateMaterializedView
  | Refresh
  | (Node<'cancelTask'> & { readonly task: number })
  | (Node<'showCreate'> & { readonly what: ObjectKind; readonly relation: Name })
  | Change
  | CopyTo
  | CopyFrom
  | TransferDatabase
  | Truncate
  | AlterTable
  | Drop
  | (Node<'explain'> & {
      readonly analyze: boolean;
      readonly format: ExplainFormat;
      readonly query: Query | Change;
    })
  | (Node<'begin'> & { readonly isReadOnly: boolean })
  | Node<'commit'>
  | Node<'rollback'>
  | Node<'checkpoint'>
  /** RESET has no value. */
  | (Node<'set'> & { readonly name: string; readonly value?: Expression });

export type ExplainFormat = 'text' | 'json' | 'mermaid' | 'html';

/** One `?`, `$1` or `$name`. */
export interface Placeholder {
  readonly at: Position;
  readonly style: 'anonymous' | 'numbered' | 'named';
  /** Of the value that it stands for, from 1. */
  readonly number: number;
  /** Without a name of its own, the number. */
  readonly name: string;
}

export type Statement = Command & {
  readonly parameters: readonly Placeholder[];
};
