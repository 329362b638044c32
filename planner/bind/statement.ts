import type {
  Constant,
  Datum,
  Expr,
  MaterializedView,
  Meaning,
  Query,
  RefreshRequest,
  SqlType,
  Table,
  TableArguments,
  TableDefinition,
  View,
} from '../plan/index.ts';
import type { ExplainFormat, ObjectKind } from '../sql/commands.ts';

/** What to do when the name to be created is taken. */
export type OnExisting = 'fail' | 'replace' | 'skip';

/** Adds rows, deletes rows, or both: an UPDATE deletes each old row and adds the new one. */
export interface Write {
  readonly kind: 'write';
  readonly table: string;
  /**
   * If it `adds`, the outputs begin with all the table's columns, in order and type. If it `deletes`, they end with
   * the id of a row to delete, from `withRowIds`, or NULL. No id comes twice. Each row counts as one changed.
   */
  readonly query: Query;
  readonly adds: boolean;
  readonly deletes: boolean;
  /** Binds RETURNING over a table of the rows that were added or, by a DELETE, deleted. */
  readonly returning?: (changed: Table) => Query;
}

/** COPY … TO. No two of the query's outputs have the same name, whatever their case. */
export interface Export {
  readonly kind: 'export';
  readonly query: Query;
  readonly path: string;
  readonly options: TableArguments['named'];
  /** Binds a call of a scalar function, for a format that has the query compute what it writes. */
  readonly call: (name: string, args: readonly Expr[]) => Expr;
}

/** EXPORT, IMPORT or PUBLISH DATABASE. */
export interface Transfer extends Pick<Export, 'path' | 'call'> {
  readonly kind: 'transfer';
  readonly verb: 'export' | 'import' | 'publish';
  /** Where Trino finds the folder, if not at that path. */
  readonly location?: string;
}

/** ALTER TABLE. The name and the definition are those that the table has afterwards. */
export interface Alteration {
  readonly kind: 'alterTable';
  readonly table: string;
  readonly name: string;
  readonly definition: TableDefinition;
  /** For each column: its position before or, if it is new, its value in the rows that exist, which reads no column. */
  readonly origins: readonly (number | Expr)[];
}

/** A statement with every name and type resolved. */
export type BoundStatement =
  | { readonly kind: 'query'; readonly query: Query }
  | {
      readonly kind: 'explain';
      readonly analyze: boolean;
      readonly format: ExplainFormat;
      readonly query: Query;
    }
  | {
      readonly kind: 'createTable';
      readonly name: string;
      readonly onExisting: OnExisting;
      readonly isTemporary: boolean;
      readonly isShared?: boolean;
      readonly definition: TableDefinition;
      /** Its outputs match the columns in order and type. */
      readonly query?: Query;
    }
  | {
      readonly kind: 'createView';
      readonly name: string;
      readonly onExisting: OnExisting;
      readonly isTemporary: boolean;
      readonly view: View;
    }
  | {
      readonly kind: 'createMaterializedView';
      readonly name: string;
      readonly onExisting: OnExisting;
      readonly view: MaterializedView;
    }
  | {
      readonly kind: 'refresh';
      readonly view: string;
      readonly request: RefreshRequest;
      readonly isExplained: boolean;
    }
  | { readonly kind: 'cancelTask'; readonly task: number }
  | Write
  | Export
  | Transfer
  | Alteration
  /** TRUNCATE and DROP PARTITION. A partition's values have the types of `partitionBy`. Without any, all rows go. */
  | {
      readonly kind: 'truncate';
      readonly table: string;
      readonly partitions?: readonly (readonly Datum[])[];
      /** Whether a partition that has no rows is an error. */
      readonly mustExist: boolean;
    }
  | {
      readonly kind: 'drop';
      readonly what: ObjectKind;
      readonly name: string;
      readonly ifExists: boolean;
    }
  | { readonly kind: 'begin'; readonly isReadOnly: boolean }
  /** `nothing` is what IF EXISTS leaves of a statement whose object is missing. */
  | { readonly kind: 'commit' | 'rollback' | 'checkpoint' | 'nothing' }
  /** `value` is undefined for RESET. A bare word is a string, and a fraction a number. */
  | { readonly kind: 'set'; readonly name: string; readonly value: Datum | undefined };

/** An array is several values in `= ANY($1)`, `IN ($1)` and a table function's argument, and elsewhere a list. */
export type Parameter = Constant | readonly Constant[];

export interface BindOptions extends Meaning {
  /** `$1` and the first `?` are `parameters[0]`. */
  readonly parameters: readonly Parameter[];
  /** Parameters that have no value yet, as untyped strings. Binding notes the first type that each is wanted in. */
  readonly undecided?: Map<Expr, SqlType | undefined>;
  /** What `now()` gives throughout the statement, in microseconds since 1970. */
  readonly now: bigint;
}
