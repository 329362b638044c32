import { SqlError } from '../errors.ts';
import type { Catalog, ColumnIds, Expr, Functions, Plan, Table } from '../plan/index.ts';
import { errorAt, MAX_DEPTH, tooDeep } from '../sql/errors.ts';
import type { Position } from '../sql/syntax.ts';
import type { BindOptions } from './statement.ts';

/** Views, WITH, aliases and decorrelation all copy, so a short text can ask for an enormous plan. */
const MAX_COPIED_NODES = 1_000_000;

export const MAX_COLUMNS = 16384;

export function checkColumnCount(count: number, at: Position): void {
  if (count > MAX_COLUMNS) throw errorAt('LIMIT_EXCEEDED', `There are more than ${MAX_COLUMNS} columns`, at);
}

export function invalid(message: string, at: Position, hint?: string): SqlError {
  return errorAt('QUERY_VALIDATION', message, at, hint);
}

/** Gives a position to an error from the catalog, which knows of none. */
export function located(error: unknown, at: Position): unknown {
  if (!(error instanceof SqlError) || error.line !== undefined) return error;
  const { code, message, hint, cause } = error;
  return new SqlError(code, message, { line: at.line, column: at.column, hint, cause });
}

export function locating<Result>(at: Position, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw located(error, at);
  }
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** What the binding of one statement shares. */
export class Context {
  readonly functions: Functions;
  /** The views being expanded, in lower case. */
  readonly openViews = new Set<string>();
  /** The name of each volatile function that has been called. */
  readonly volatileCalls: string[] = [];
  /** The same for the program's own functions, whose meaning nothing that is stored can count on. */
  readonly userCalls: string[] = [];
  /** The table that each scanned column comes from, by the column's id. */
  readonly scannedFrom = new Map<number, Table>();
  readsClock = false;
  private depth = 0;
  private copiedNodes = 0;
  private readonly heights = new Map<Plan, number>();

  constructor(
    readonly catalog: Catalog,
    readonly options: BindOptions,
    readonly ids: ColumnIds,
  ) {
    this.functions = catalog.functions;
  }

  /** For binding something whose failure is not the statement's. */
  apart(): Context {
    const context = new Context(this.catalog, this.options, this.ids);
    for (const view of this.openViews) context.openViews.add(view);
    return context;
  }

  descend(levels: number, at: Position): void {
    this.depth += levels;
    if (this.depth > MAX_DEPTH) throw tooDeep(at);
  }

  ascend(levels: number): void {
    this.depth -= levels;
  }

  chargeCopy(nodes: number, at: Position): void {
    this.copiedNodes += nodes;
    if (this.copiedNodes > MAX_COPIED_NODES) {
      const hint = 'Store a part that is used many times with CREATE TABLE … AS.';
      throw errorAt('LIMIT_EXCEEDED', 'The statement expands to too large a plan', at, hint);
    }
  }

  /** Accounts for one more use of an expression that is already bound. */
  chargeReuse(expr: Expr, at: Position): void {
    this.chargeCopy(1, at);
    this.descend(1, at);
    for (const arg of expr.args) this.chargeReuse(arg, at);
    this.ascend(1);
  }

  /** For plans that grow in a loop, where the depth of the syntax says nothing. */
  checkHeight(plan: Plan, at: Position): void {
    if (this.heightOf(plan) > MAX_DEPTH) throw tooDeep(at);
  }

  private heightOf(plan: Plan): number {
    let height = this.heights.get(plan);
    if (height === undefined) {
      height = 1 + plan.inputs.reduce((most, input) => Math.max(most, this.heightOf(input)), 0);
      this.heights.set(plan, height);
    }
    return height;
  }
}
