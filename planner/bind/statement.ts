import type { Constant, Datum, Query, TableDefinition, View } from '../plan/index.ts';

/** What to do when the name to be created is taken. */
export type OnExisting = 'fail' | 'replace' | 'skip';

/** A statement with every name and type resolved. */
export type BoundStatement =
  | { readonly kind: 'query'; readonly query: Query }
  | { readonly kind: 'explain'; readonly analyze: boolean; readonly query: Query }
  | {
      readonly kind: 'createTable';
      readonly name: string;
      readonly onExisting: OnExisting;
      readonly definition: TableDefinition;
      /** Its outputs match the columns in order and type. */
      readonly query?: Query;
    }
  | {
      readonly kind: 'createView';
      readonly name: string;
      readonly onExisting: OnExisting;
      readonly view: View;
    }
  /** The query's outputs match all the table's columns in order and type. */
  | { readonly kind: 'insert'; readonly table: string; readonly query: Query }
  | {
      readonly kind: 'drop';
      readonly what: 'table' | 'view';
      readonly name: string;
      readonly ifExists: boolean;
    }
  /** `value` is undefined for RESET. A bare word is a string, and a fraction a number. */
  | { readonly kind: 'set'; readonly name: string; readonly value: Datum | undefined };

/** An array is several values in `= ANY($1)`, `IN ($1)` and a table function's argument, and elsewhere a list. */
export type Parameter = Constant | readonly Constant[];

export interface BindOptions {
  /** `$1` and the first `?` are `parameters[0]`. */
  readonly parameters: readonly Parameter[];
  readonly integerDivision: boolean;
  readonly defaultNullOrder: 'nulls_first' | 'nulls_last';
  /** What `now()` gives throughout the statement, in microseconds since 1970. */
  readonly now: bigint;
}
