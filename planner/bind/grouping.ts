import {
  type Aggregate,
  type Assignment,
  type ColumnId,
  type ColumnRef,
  type Expr,
  expressionsOf,
  exprKey,
  INTEGER,
  mapArgs,
  mapExpressions,
  type Plan,
} from '../plan/index.ts';
import type { Position } from '../sql/syntax.ts';
import { invalid } from './context.ts';
import { isConstant } from './conversion.ts';
import { aggregateBySets, type GroupingSets, groupingBits } from './grouping-sets.ts';
import type { Scope } from './scope.ts';
import { attachSubqueries, defer, mapDeferred } from './subqueries.ts';
import { attachUnnests } from './unnest.ts';

/** One query's GROUP BY, and the rule that what is computed after it reads only groups and aggregates. */
export class Grouping {
  private readonly groups: Assignment[] = [];
  private readonly positions = new Map<string, number>();
  private readonly sets: GroupingSets;
  private readonly setColumn: ColumnRef;
  private readonly ungrouped: ReadonlySet<ColumnId>;
  private readonly rewrittenSubqueries = new Map<ColumnId, Expr>();

  /** Each of the sets lists positions in `exprs`. */
  constructor(
    private readonly scope: Scope,
    exprs: readonly Expr[],
    /** Those that the groups read, which therefore happen first. */
    private readonly unnests: readonly Assignment[],
    sets: readonly (readonly number[])[] = [[...exprs.keys()]],
  ) {
    const { ids } = scope.context;
    this.ungrouped = new Set([...scope.inputColumns(), ...unnests.map(({ column }) => column.id)]);
    this.setColumn = ids.fresh('set', INTEGER);
    const positions = exprs.map((expr) => {
      const column = ids.fresh(expr.kind === 'column' ? expr.name : 'group', expr.type);
      const position = this.positions.get(exprKey(expr)) ?? this.groups.push({ column, expr }) - 1;
      this.positions.set(exprKey(expr), position);
      return position;
    });
    this.sets = sets.map((set) => new Set(set.map((index) => positions[index])));
  }

  aggregate(rows: Plan, at: Position): Plan {
    const input = attachUnnests(this.scope, rows, this.unnests, at);
    const calls = [...this.scope.aggregates.values()];
    let node: Aggregate = { kind: 'aggregate', inputs: [input], groups: this.groups, calls };
    if (this.scope.deferred.size > 0) {
      const exprs = expressionsOf(node);
      const attached = attachSubqueries(this.scope, input, exprs);
      const replacements = new Map(exprs.map((expr, index) => [expr, attached.exprs[index]]));
      node = mapExpressions(
        { ...node, inputs: [attached.plan] },
        (expr) => replacements.get(expr) ?? expr,
      ) as Aggregate;
    }
    return this.sets.length === 1
      ? node
      : aggregateBySets(this.scope.context.ids, node, this.sets, this.setColumn);
  }

  /** Restates an expression over the input as one over the aggregate's output. */
  rewrite(expr: Expr, at: Position): Expr {
    const position = this.positions.size === 0 ? undefined : this.positions.get(exprKey(expr));
    // A constant stays one where it can, since some functions need to see its value.
    if (position !== undefined && (!isConstant(expr) || this.sets.some((set) => !set.has(position))))
      return this.groups[position].column;
    if (expr.kind !== 'column') return mapArgs(expr, (arg) => this.rewrite(arg, at));
    if (this.ungrouped.has(expr.id)) {
      const hint = 'Add it to GROUP BY, or write GROUP BY ALL.';
      throw invalid(`Column "${expr.name}" must be in GROUP BY or inside an aggregate`, at, hint);
    }
    const tested = this.scope.groupingCalls.get(expr.id);
    if (tested !== undefined)
      return groupingBits(
        this.sets,
        this.setColumn,
        tested.map((arg) => this.positionOf(arg, at)),
      );
    const subquery = this.scope.deferred.get(expr.id);
    if (subquery === undefined) return expr;
    let rewritten = this.rewrittenSubqueries.get(expr.id);
    if (rewritten === undefined) {
      rewritten = defer(
        this.scope,
        mapDeferred(subquery, (inner) => this.rewrite(inner, subquery.at)),
      );
      this.rewrittenSubqueries.set(expr.id, rewritten);
    }
    return rewritten;
  }

  private positionOf(expr: Expr, at: Position): number {
    const position = this.positions.get(exprKey(expr));
    if (position === undefined) throw invalid('Each argument of GROUPING must be in GROUP BY', at);
    return position;
  }
}
